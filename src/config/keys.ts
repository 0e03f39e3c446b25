import { isRecord } from "effect/Predicate"
import * as AST from "effect/SchemaAST"
import { Config } from "./schema.ts"
import type { Tree } from "./tree.ts"
import type { Path } from "./yaml.ts"

// What the schema says about a key, for what has to be decided before decoding.

/** What a schema decodes to, as far as its outermost shape. */
const shapeOf = (ast: AST.AST): AST.AST => {
  if (AST.isSuspend(ast)) return shapeOf(ast.f())
  if (AST.isTransformation(ast)) return shapeOf(ast.to)
  return AST.isRefinement(ast) ? shapeOf(ast.from) : ast
}

const childOf = (ast: AST.AST | undefined, key: string): AST.AST | undefined => {
  // `fallback_model` is a list, or its only entry.
  if (ast && AST.isTupleType(ast) && ast.rest[0])
    return /^\d+$/.test(key) ? shapeOf(ast.rest[0].type) : childOf(shapeOf(ast.rest[0].type), key)
  if (ast === undefined || !AST.isTypeLiteral(ast)) return ast && AST.isUnknownKeyword(ast) ? ast : undefined
  const child = ast.propertySignatures.find(({ name }) => name === key) ?? ast.indexSignatures[0]
  return child && shapeOf(child.type)
}

const shapeAt = (path: Path): AST.AST | undefined => path.reduce(childOf, shapeOf(Config.ast))

const isTextShape = (ast: AST.AST): boolean =>
  AST.isStringKeyword(ast) || (AST.isUnion(ast) && ast.types.map(shapeOf).every(isTextShape))

export const isOurKey = (path: Path): boolean => shapeAt(path) !== undefined

export const holdsText = (path: Path): boolean => {
  const shape = shapeAt(path)
  return shape !== undefined && isTextShape(shape)
}

export const holdsList = (path: Path): boolean => {
  const shape = shapeAt(path)
  return shape !== undefined && AST.isTupleType(shape) && holdsText([...path, "0"])
}

/** The names of the keys in the section at `path`. */
export const keysIn = (path: Path): Array<string> => {
  const shape = shapeAt(path)
  return shape && AST.isTypeLiteral(shape) ? shape.propertySignatures.map(({ name }) => String(name)) : []
}

/** Where in `tree` the keys are that we don't use. */
export const unusedKeys = (tree: Tree, path: Path = []): Array<Path> =>
  Object.entries(tree).flatMap(([key, value]) =>
    isOurKey([...path, key]) ? (isRecord(value) ? unusedKeys(value, [...path, key]) : []) : [[...path, key]],
  )
