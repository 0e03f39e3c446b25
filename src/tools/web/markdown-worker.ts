import { parentPort, workerData } from "node:worker_threads"
import { LIMITS } from "../../domain/limits.ts"
import { toMarkdown } from "./markdown.ts"

// The thread that converts one page. The build makes it `dist/markdown-worker.cjs`, for the command and the library.

const { html, base }: { readonly html: string; readonly base: string } = workerData
// Each relative link grows by the page's address, so the text can be many times the page's size.
parentPort?.postMessage(toMarkdown(html, new URL(base)).slice(0, LIMITS.storedOutputBytes))
