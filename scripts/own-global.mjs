// Stands in for `globalThis` in the bundled copy of Effect.
export const ownGlobal = {}
