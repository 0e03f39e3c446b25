// What is mutated, and the files of test/unit that run it, the quickest first. A mutant never reaches the built command.
const AREAS = {
  card: { mutate: "src/kanban/card.ts", tests: ["card-states", "card"] },
  gates: { mutate: "src/turn/gates/*.ts", tests: ["verdicts", "gates", "turn", "gates-original-tests"] },
  policy: { mutate: "src/tools/policy/*.ts", tests: ["policy", "policy-guard"] },
  restore: { mutate: "src/workspace/checkpoints/{plan,restore}.ts", tests: ["restore", "checkpoints"] },
  secrets: { mutate: "src/config/{secret-rule,secrets,mask}.ts", tests: ["secrets", "secrets-masking"] },
  turn: { mutate: "src/turn/*.ts", tests: ["turn", "time"] },
}

const name = process.env.AREA
if (!Object.hasOwn(AREAS, name)) throw new Error(`"${name}" is no area. Choose from ${Object.keys(AREAS).join(", ")}.`)

export const area = { name, ...AREAS[name] }
