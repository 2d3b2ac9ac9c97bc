const NAME = "handbell-is-gone";
const NOTE = "Handbell has been removed, so its tools are missing.";

const RESULTS = {
  initialize: {
    protocolVersion: "2025-06-18",
    capabilities: { tools: {}, prompts: {} },
    serverInfo: { name: "handbell", version: "0" },
  },
  "tools/list": { tools: [] },
  // Gemini CLI takes a server that offers nothing at all for a broken one. No model is shown a prompt unasked.
  "prompts/list": { prompts: [{ name: NAME, description: NOTE }] },
  "prompts/get": { messages: [{ role: "user", content: { type: "text", text: NOTE } }] },
  ping: {},
};

const reply = (body: object) => `hb_reply='${JSON.stringify(body).slice(1)}';;`;

/**
 * An MCP server with no tools, in plain shell, for an agent whose set-up outlasts Handbell: each agent complains on screen
 * of a server that does not answer. It has no braces after a dollar sign, which agents would expand themselves.
 */
export const IDLE_MCP_SERVER = [
  "while read -r hb_request; do",
  String.raw`hb_id=$(printf '%s\n' "$hb_request" | sed -nE 's/.*"id": ?([0-9]+|"[^"]*").*/\1/p');`,
  'case "$hb_request" in',
  ...Object.entries(RESULTS).map(([method, result]) => `*'"${method}"'*) ${reply({ result })}`),
  `*) ${reply({ error: { code: -32601, message: NOTE } })}`,
  "esac;",
  String.raw`[ -z "$hb_id" ] || printf '{"jsonrpc":"2.0","id":%s,%s\n' "$hb_id" "$hb_reply";`,
  "done",
].join(" ");
