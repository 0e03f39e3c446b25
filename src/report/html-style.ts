export const STYLE = `
:root { color-scheme: light dark; --text: #1f2328; --muted: #636c76; --page: #fff; --faint: #8881; --line: #8884;
  --good: #1a7f45; --bad: #cf2e2e; --warn: #9a6700; --model: #5b7fd6; --check: #8957d6; }
@media (prefers-color-scheme: dark) {
  :root { --text: #e6edf3; --muted: #9198a1; --page: #0d1117; --good: #3fb96f; --bad: #f4706a; --warn: #d9a62e; }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 60rem; margin: 1.5rem auto; padding: 0 1rem; }
.good, .tool { --color: var(--good); } .bad { --color: var(--bad); } .warn, .notice { --color: var(--warn); }
.model { --color: var(--model); } .check { --color: var(--check); } .plain { --color: var(--muted); }
header, section.bad, section.warn, article { border-left: 4px solid var(--color); border-radius: 6px; padding: .6rem 1rem; background: color-mix(in srgb, var(--color) 8%, transparent); }
main + main { margin-top: 3rem; } header + main, section { margin-top: 1.2rem; } article { margin: .6rem 0; }
h1 { font-size: 1.4rem; margin: 0; color: var(--color); }
h2 { font-size: .8rem; letter-spacing: .05em; text-transform: uppercase; margin: 0 0 .3rem; color: var(--color, var(--muted)); }
h3 { font-size: .8rem; margin: .5rem 0 .2rem; color: var(--muted); }
p { margin: .2rem 0; white-space: pre-wrap; overflow-wrap: anywhere; }
header p, th, .time, .subject, .at { color: var(--muted); }
code, pre { font: 13px/1.5 ui-monospace, monospace; overflow-wrap: anywhere; }
pre { background: var(--faint); margin: 0 0 .4rem; padding: .5rem .8rem; border-radius: 6px; white-space: pre-wrap; }
table { border-collapse: collapse; width: 100%; } th { font-size: .8rem; font-weight: 400; text-align: left; }
td, th { padding: .2rem 1.5rem .2rem 0; vertical-align: baseline; } tr + tr td { border-top: 1px solid var(--line); }
.tag { color: var(--color); font-weight: 600; white-space: nowrap; }
summary { cursor: pointer; } summary:hover { background: var(--faint); }
.patch { margin-top: .6rem; border: 1px solid var(--line); border-radius: 6px; overflow: hidden; }
.patch summary { padding: .25rem .8rem; background: var(--faint); } .patch pre { background: none; margin: 0; padding: 0; }
.patch pre span { display: block; padding: 0 .8rem; } .green { background: #2ea04326; } .red { background: #f8514926; }
.step { border-top: 1px solid var(--line); }
.step summary { display: grid; grid-template-columns: minmax(0, 5fr) 4fr 5.5rem; gap: 1rem; align-items: center; padding: .2rem 0; }
.label { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.nested .label { margin-left: .5rem; padding-left: .8rem; border-left: 2px solid var(--line); }
.time { text-align: right; font-variant-numeric: tabular-nums; }
.bar { display: block; height: .7rem; min-width: 3px; border-radius: 2px; background: var(--color); }
`
