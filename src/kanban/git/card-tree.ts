import type { Env } from "../../host/host.ts"
import type { GitEffect } from "../../workspace/git.ts"
import type { Attempt } from "../attempt.ts"
import type { CardSettings } from "../card-settings.ts"
import type { Place } from "../place.ts"
import type { Checkout } from "./card-git.ts"

export type RepositoryPlace = Extract<Place, { kind: "git" | "worktree" }>

export interface TreeRequest<P extends RepositoryPlace = RepositoryPlace> {
  readonly attempt: Attempt
  readonly place: P
  readonly card: CardSettings
  readonly owner: string
}

/** A card's own worktree or clone, with its earlier work in it. */
export interface CardTree extends Checkout {
  /** Where the worker starts. */
  readonly cwd: string
  /** The branch that is checked out. */
  readonly branch: string
  readonly base: string
  /** What was copied in, and is not work. */
  readonly brought: ReadonlyArray<string>
  readonly envFor: (env: Env) => GitEffect<Env>
  readonly baseTip: GitEffect<string>
  readonly tipOf: (parent: Attempt["parents"][number]) => GitEffect<string>
  /** Makes HEAD reachable from elsewhere, and gives the branch that holds it. */
  readonly publish: GitEffect<string>
  /** The card's `branch` if nothing is published. */
  readonly published: string | undefined
  /** Notes that nothing is running in the tree, and which branch the board is told of. */
  readonly leave: (branch: string | undefined) => GitEffect<void>
}
