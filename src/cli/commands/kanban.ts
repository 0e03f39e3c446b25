import type { Group } from "../command.ts"
import { archive, block, comment, create, list, log, show, unblock } from "./kanban/cards.ts"
import { dispatchCommand, work } from "./kanban/dispatch.ts"
import { watch } from "./kanban/watch.ts"

export const kanban: Group = {
  list,
  create,
  show,
  log,
  comment,
  block,
  unblock,
  archive,
  watch,
  dispatch: dispatchCommand,
  work,
}
