import { Ajv, type Options, type ValidateFunction } from "ajv"
import { Ajv2019 } from "ajv/dist/2019.js"
import { Ajv2020 } from "ajv/dist/2020.js"
import AjvDraft04 from "ajv-draft-04"
import { fullFormats } from "ajv-formats/dist/formats.js"
import { isRecord } from "effect/Predicate"

const ERRORS_SHOWN = 10

/** Unicode mode refuses escapes such as `\_`, which Python and plain JavaScript take. */
const regExp = Object.assign(
  (pattern: string, flags: string): RegExp => {
    try {
      return new RegExp(pattern, flags)
    } catch {
      return new RegExp(pattern)
    }
  },
  { code: "regExp" },
)

const OPTIONS: Options = { allErrors: true, strict: false, logger: false, formats: fullFormats, code: { regExp } }

/** A schema that names no draft is of the latest one that has its keywords. */
const draftOf = (declared: string, source: string): string | undefined => {
  const named = declared.match(/draft-0\d|20\d\d/)?.[0]
  if (named) return named
  if (/"exclusiveM(in|ax)imum":(true|false)/.test(source)) return "draft-04"
  return /"items":\[/.test(source) ? "draft-07" : undefined
}

const validatorOf = (schema: unknown): ValidateFunction => {
  if (typeof schema === "boolean") return new Ajv().compile(schema)
  if (!isRecord(schema)) throw new Error("it must be a JSON object")
  const { $schema = "", $async: _, ...rest } = schema
  const draft = draftOf(String($schema), JSON.stringify(rest))
  if (draft === "draft-04") return new AjvDraft04(OPTIONS).compile(rest)
  const Validator = draft === "2019" ? Ajv2019 : draft?.startsWith("draft") ? Ajv : Ajv2020
  // From draft 6 on, `id` means nothing, but Ajv refuses it.
  return new Validator(OPTIONS).removeKeyword("id").compile(rest)
}

/** Gives a check that says what is wrong with a value, if anything. Throws if the schema is unusable. */
export const compileSchema = (schema: unknown): ((value: unknown) => string | undefined) => {
  const validate = validatorOf(schema)
  return (value) =>
    validate(value)
      ? undefined
      : (validate.errors ?? [])
          .slice(0, ERRORS_SHOWN)
          .map(({ instancePath, message, params }) => `${instancePath || "/"} ${message} ${JSON.stringify(params)}`)
          .join("; ")
}
