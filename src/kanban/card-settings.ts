import { basename } from "node:path"
import * as Effect from "effect/Effect"
import { parseAssignments } from "../config/assignments.ts"
import type { Masker } from "../config/mask.ts"
import { isSandboxed } from "../config/schema.ts"
import { childEnvironment, maskerOf } from "../config/secrets.ts"
import { loadSettings, type Settings } from "../config/settings.ts"
import { trying } from "../domain/errors.ts"
import { badConfig, type InitFailed } from "../domain/failure.ts"
import type { Home } from "../host/home.ts"
import { type Env, Host } from "../host/host.ts"
import { withoutGitLocation } from "../workspace/git.ts"
import type { Card } from "./card.ts"

/** What a card's worker will run under, for the work that is done around it. */
export interface CardSettings {
  readonly settings: Settings
  /** For git, its hooks and the card's checks: no key of the card's profile, nor of the dispatcher's. */
  readonly env: Env
  readonly mask: Masker["text"]
  /** Hooks may lie in the working tree, and what a confined worker wrote must not run unconfined. */
  readonly runsHooks: boolean
}

/** By name, because a run that is given none follows `active_profile`. */
export const profileFor = (home: Home, { assignee }: Pick<Card, "assignee">): string =>
  assignee ?? (home.path === home.root ? "default" : basename(home.path))

export const loadCardSettings = Effect.fnUntraced(function* (
  own: Settings,
  card: Pick<Card, "assignee" | "set">,
): Effect.fn.Return<CardSettings, InitFailed> {
  const overrides = yield* trying(badConfig, () => parseAssignments(card.set))
  const request = { profile: profileFor(own.home, card), ignoreUserConfig: false, overrides }
  const settings = yield* Effect.provideService(loadSettings(request), Host, own.host)
  const allowed = childEnvironment(own)
  const env = Object.entries(childEnvironment(settings)).filter(([name]) => name in allowed || !(name in own.host.env))
  const [cardMasker, ownMasker] = [maskerOf(settings), maskerOf(own)]
  return {
    settings,
    env: withoutGitLocation(Object.fromEntries(env)),
    mask: (text) => ownMasker.text(cardMasker.text(text)),
    runsHooks: !isSandboxed(settings.config),
  }
})

/** The card's own `--verify` takes the place of its config's. */
export const checksOf = ({ verify }: Pick<Card, "verify">, { settings }: CardSettings): ReadonlyArray<string> =>
  verify === null ? (settings.config.agent?.verify ?? []) : [verify]
