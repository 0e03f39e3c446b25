// A server that fails to parse a model's tool call passes it on as text, in the markup of the model's family.

/** A tag's prefix, such as `minimax:` or DeepSeek's `｜DSML｜`. */
export const PREFIX = "(?:\\w{1,20}:|[|｜]DSML[|｜])?"

const TAG_STARTS = [
  `<${PREFIX}(?:tool_calls?|function_calls?|tool_use)>(?=[ \\t]{0,8}(?:[{[<\`\\r\\n]|[\\w.-]{0,80}(?:[\\r\\n<({]|$)))`,
  `<function(?:=| name=)|<${PREFIX}invoke name=`,
  "<[|｜](?:tool[_▁]call|python_tag)|\\[TOOL_CALLS\\]",
  "(?:<\\|start\\|>(?:assistant)?)?(?:<\\|channel\\|>(?:commentary|analysis) ?|assistant )to=functions\\.",
]

export const TAG_START = TAG_STARTS.join("|")
export const JSON_START =
  '(?:\\[\\s{0,20})?\\{\\s{0,20}"(?:name|tool|tool_calls?|function|type|id|arguments|parameters)"'

/** Llama's form, as a whole reply. The group is the first tool's name. */
export const PYTHONIC =
  /^\s*(?:<\|python_start\|>\s*)?(?:\[\s*)?([\w.-]{1,128})\(\s*\w+\s*=[\s\S]*\)(?:\s*\])?\s*(?:<\|\w+\|>\s*)*$/

const OPENS_TAG = new RegExp(TAG_START)
const OPENS_JSON = new RegExp(JSON_START)

/** A quick test that no call fails, though some prose passes it too. */
export const opensCall = (text: string): boolean =>
  /[<[{=]/.test(text) &&
  (OPENS_TAG.test(text) || PYTHONIC.test(text) || (OPENS_JSON.test(text) && /"(arg|param|input")/.test(text)))
