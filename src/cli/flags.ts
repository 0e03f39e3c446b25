import * as Args from "@effect/cli/Args"
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Options from "@effect/cli/Options"
import * as ValidationError from "@effect/cli/ValidationError"
import * as Effect from "effect/Effect"

// Flags are declared as they read in the help: "-q, --query TEXT".

const declare = <A>(
  make: (name: string) => Options.Options<A>,
  spelling: string,
  about: string,
): Options.Options<A> => {
  const [, short, name = "", placeholder] = spelling.match(/^(?:-(\w), )?--([\w-]+)(?: (.+))?$/) ?? []
  const option = Options.withDescription(make(name), about)
  const named = placeholder ? Options.withPseudoName(option, placeholder) : option
  return short ? Options.withAlias(named, short) : named
}

export const toggle = (spelling: string, about: string): Options.Options<boolean> =>
  declare(Options.boolean, spelling, about)

export const text = (spelling: string, about: string): Options.Options<string | undefined> =>
  Options.withDefault(declare(Options.text, spelling, about), undefined)

export const repeatable = (spelling: string, about: string): Options.Options<Array<string>> =>
  Options.repeated(declare(Options.text, spelling, about))

/** A flag whose value `read` turns into an `A`, or refuses with `undefined`. */
export const parsed = <A>(
  spelling: string,
  about: string,
  expected: string,
  read: (value: string) => A | undefined,
): Options.Options<A | undefined> =>
  Options.mapEffect(text(spelling, about), (value) => {
    const result = value === undefined ? undefined : read(value)
    if (value === undefined || result !== undefined) return Effect.succeed(result)
    return Effect.fail(
      ValidationError.invalidValue(HelpDoc.p(`${spelling.match(/--[\w-]+/)} must be ${expected}, not "${value}".`)),
    )
  })

export const choice = <const A extends string>(
  name: string,
  about: string,
  choices: ReadonlyArray<A>,
): Options.Options<A | undefined> =>
  parsed(`${name} ${choices.join("|")}`, about, `one of ${choices.join(", ")}`, (value) =>
    choices.find((each) => each === value),
  )

export const wholeNumber = (spelling: string, about: string, least = 1): Options.Options<number | undefined> =>
  parsed(spelling, about, least === -Infinity ? "a whole number" : `a whole number, ${least} or more`, (value) =>
    /^-?\d{1,15}$/.test(value) && Number(value) >= least ? Number(value) : undefined,
  )

const UNIT_SECONDS: Readonly<Record<string, number>> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 }

/** A length of time, such as `30m`. A bare number is in `bareUnit`. */
export const secondsOf = (value: string, bareUnit: "s" | "d"): number | undefined => {
  const [, amount, unit = bareUnit] = value.match(/^(\d{1,9}(?:\.\d+)?)([smhdw])?$/) ?? []
  return amount === undefined ? undefined : Number(amount) * (UNIT_SECONDS[unit] ?? 1)
}

export const duration = (spelling: string, about: string, bareUnit: "s" | "d"): Options.Options<number | undefined> =>
  parsed(spelling, about, "a length of time, such as 90s, 30m, 2h or 7d", (value) => secondsOf(value, bareUnit))

export const word = (name: string): Args.Args<string> => Args.text({ name })
export const words = (name: string, least = 1): Args.Args<Array<string>> => Args.atLeast(word(name), least)

export const profile = text("-p, --profile NAME", "Use the profile of that name in the Hermes home")
export const json = toggle("--json", "Print JSON")
