import type { Group } from "../command.ts"
import { archive, block, comment, reopen, unblock } from "./kanban/change.ts"
import { create } from "./kanban/create.ts"
import { dispatchCommand } from "./kanban/dispatch.ts"
import { diff, land } from "./kanban/land.ts"
import { list, log, show, stats } from "./kanban/read.ts"
import { watch } from "./kanban/watch.ts"
import { work } from "./kanban/work.ts"

export const kanban: Group = {
  list,
  create,
  show,
  log,
  diff,
  stats,
  comment,
  block,
  unblock,
  reopen,
  archive,
  watch,
  dispatch: dispatchCommand,
  work,
  land,
}
