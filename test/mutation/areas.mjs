// What is mutated, and the files of test/unit that run it in their own process. A mutant never reaches the built command.
const AREAS = {
  card: { mutate: "src/kanban/card.ts", tests: ["card"] },
  gates: { mutate: "src/turn/gates/*.ts", tests: ["gates", "turn", "verdicts"] },
  policy: { mutate: "src/tools/policy/*.ts", tests: ["policy"] },
  restore: { mutate: "src/workspace/checkpoints/{plan,restore}.ts", tests: ["checkpoints", "restore"] },
  secrets: { mutate: "src/config/{secret-rule,secrets,mask}.ts", tests: ["secrets"] },
  turn: { mutate: "src/turn/*.ts", tests: ["time", "turn"] },
}

const name = process.env.AREA
if (!Object.hasOwn(AREAS, name)) throw new Error(`"${name}" is no area. Choose from ${Object.keys(AREAS).join(", ")}.`)

export const area = { name, ...AREAS[name] }
