import type * as Context from "effect/Context"
import * as Effect from "effect/Effect"

type Service = Effect.Effect<unknown, never, unknown> & { readonly key: string }

/** `Effect.all` over tags, in one step of the fiber and not dozens. That counts while the code is still cold. */
export function services<const Tags extends ReadonlyArray<Service>>(
  ...tags: Tags
): Effect.Effect<
  { -readonly [At in keyof Tags]: Effect.Effect.Success<Tags[At]> },
  never,
  Effect.Effect.Context<Tags[number]>
>
export function services(...tags: ReadonlyArray<Service>): Effect.Effect<Array<unknown>> {
  return Effect.contextWith((context: Context.Context<never>) => tags.map((tag) => context.unsafeMap.get(tag.key)))
}
