import * as Args from "@effect/cli/Args"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import * as Effect from "effect/Effect"

// Flags are declared as they read in the help: "-q, --query TEXT".

export interface Flag<A> {
  /** The long name, without its dashes. */
  readonly name: string
  readonly short: string | undefined
  readonly takesValue: boolean
  readonly repeats: boolean
  readonly whenAbsent: A
  /** Validates and describes it. A run gives a few of many flags, so this is built only for those, and for the help. */
  readonly option: () => Options.Options<A>
}

export type Flags = Readonly<Record<string, Flag<unknown>>>
export type ValuesOf<Given extends Flags> = { readonly [Key in keyof Given]: Given[Key]["whenAbsent"] }

const declare = <A>(
  make: (name: string) => Options.Options<A>,
  spelling: string,
  about: string,
): Omit<Flag<A>, "whenAbsent"> => {
  const [, short, name = "", placeholder] = spelling.match(/^(?:-(\w), )?--([\w-]+)(?: (.+))?$/) ?? []
  const option = (): Options.Options<A> => {
    const described = Options.withDescription(make(name), about)
    const named = placeholder ? Options.withPseudoName(described, placeholder) : described
    return short ? Options.withAlias(named, short) : named
  }
  return { name, short, takesValue: placeholder !== undefined, repeats: false, option }
}

export const toggle = (spelling: string, about: string): Flag<boolean> => ({
  ...declare(Options.boolean, spelling, about),
  whenAbsent: false,
})

export const text = (spelling: string, about: string): Flag<string | undefined> => ({
  ...declare(Options.text, spelling, about),
  whenAbsent: undefined,
})

export const repeatable = (spelling: string, about: string): Flag<Array<string>> => {
  const flag = declare(Options.text, spelling, about)
  return { ...flag, repeats: true, whenAbsent: [], option: () => Options.repeated(flag.option()) }
}

/** A flag whose value `read` turns into an `A`, or refuses with `undefined`. */
export const parsed = <A>(
  spelling: string,
  about: string,
  expected: string,
  read: (value: string) => A | undefined,
): Flag<A | undefined> => {
  const flag = declare(Options.text, spelling, about)
  const check = (value: string): Effect.Effect<A, ValidationError.ValidationError> => {
    const result = read(value)
    return result === undefined
      ? Effect.fail(ValidationError.invalidValue(HelpDoc.p(`--${flag.name} must be ${expected}, not "${value}".`)))
      : Effect.succeed(result)
  }
  return { ...flag, whenAbsent: undefined, option: () => Options.mapEffect(flag.option(), check) }
}

export const choice = <const A extends string>(
  name: string,
  about: string,
  choices: ReadonlyArray<A>,
): Flag<A | undefined> =>
  parsed(`${name} ${choices.join("|")}`, about, `one of ${choices.join(", ")}`, (value) =>
    choices.find((each) => each === value),
  )

export const wholeNumber = (spelling: string, about: string, least = 1): Flag<number | undefined> =>
  parsed(spelling, about, least === -Infinity ? "a whole number" : `a whole number, ${least} or more`, (value) =>
    /^-?\d{1,15}$/.test(value) && Number(value) >= least ? Number(value) : undefined,
  )

const UNIT_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 }

/** A length of time, such as `30m`. A bare number is in `bareUnit`. */
export const secondsOf = (value: string, bareUnit: "s" | "d"): number | undefined => {
  const [, amount, unit = bareUnit] = value.match(/^(\d{1,9}(?:\.\d+)?)([smhdw])?$/) ?? []
  return amount === undefined ? undefined : Number(amount) * (UNIT_SECONDS[unit] ?? 1)
}

export const duration = (spelling: string, about: string, bareUnit: "s" | "d"): Flag<number | undefined> =>
  parsed(spelling, about, "a length of time, such as 90s, 30m, 2h or 7d", (value) => secondsOf(value, bareUnit))

export const word = (name: string): Args.Args<string> => Args.text({ name })
export const words = (name: string, least = 1): Args.Args<Array<string>> => Args.atLeast(word(name), least)

export const profile = text("-p, --profile NAME", "Use the profile of that name in the Hermes home")
export const json = toggle("--json", "Print JSON")
