import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { oneLine } from "../../../src/platform/text";
import { sendEvents, sendJson, type Wire } from "../scripted-model";
import type { Rig } from "./rig";

const KEY = "sk-ant-dummy-key-for-the-scripted-model";
const OWN_SERVER = "mcp__plugin_handbell_handbell";
const ERROR_TYPES = {
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const blocksOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const textOf = (content) =>
  blocksOf(content)
    .flatMap((block) => block.text ?? [])
    .join("\n");

const TOOL_SEARCH_ID = "toolu_search";
const idOf = ({ name }) => `${name === "ToolSearch" ? TOOL_SEARCH_ID : "toolu_"}${randomUUID().replaceAll("-", "")}`;

const wire: Wire = {
  // A search waits for servers that are still starting. A tool that it does not find remains unoffered.
  fetchTools: (names, { tools }) =>
    tools.includes("ToolSearch")
      ? { name: "ToolSearch", input: { query: `select:${names}`, max_results: names.length } }
      : undefined,

  read(url, raw) {
    if (!/^\/v1\/messages(\?|$)/.test(url)) return undefined;
    const body = JSON.parse(raw);
    const prompts = [];
    let results = [];
    for (const message of body.messages.filter(({ role }) => role === "user")) {
      for (const block of blocksOf(message.content)) {
        if (block.tool_use_id?.startsWith(TOOL_SEARCH_ID) || block.text === "Tool loaded.") continue;
        if (block.type === "tool_result") results.push(textOf(block.content));
        else if (
          block.type === "text" &&
          (/<handbell-message|Stop hook feedback/.test(block.text) ||
            !/^(<system-reminder>|\[Request interrupted)/.test(block.text))
        ) {
          prompts.push(block.text);
          results = [];
        }
      }
    }
    if (body.output_config?.format?.schema?.properties?.title) {
      const [, asked = "Untitled"] = /<session>\s*(?:<pasted_content[^>]*>\s*)?(.*)/.exec(prompts.at(-1)) ?? [];
      return { aside: { text: JSON.stringify({ title: oneLine(asked, 60) }) } };
    }
    return { model: body.model, raw, prompts, results, tools: (body.tools ?? []).map((tool) => tool.name) };
  },

  write(response, reply, raw) {
    if ("status" in reply) {
      const error = { type: ERROR_TYPES[reply.status] ?? "api_error", message: reply.message };
      return sendJson(response, reply.status, { type: "error", error });
    }
    const { model, stream } = JSON.parse(raw);
    const content =
      "text" in reply
        ? [{ type: "text", text: reply.text }]
        : reply.calls.map((call) => ({ type: "tool_use", id: idOf(call), ...call }));
    const usage = { input_tokens: 100, output_tokens: 20 };
    const stop_reason = "text" in reply ? "end_turn" : "tool_use";
    const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model, usage };
    if (!stream) return sendJson(response, 200, { ...message, content, stop_reason });
    sendEvents(response, [
      { type: "message_start", message: { ...message, content: [] } },
      ...content.flatMap((block, index) => [
        {
          type: "content_block_start",
          index,
          content_block: block.type === "text" ? { ...block, text: "" } : { ...block, input: {} },
        },
        {
          type: "content_block_delta",
          index,
          delta:
            block.type === "text"
              ? { type: "text_delta", text: block.text }
              : { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
        },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage },
      { type: "message_stop" },
    ]);
  },
};

const shell = (command) => ({ name: "Bash", input: { command, description: "Run a command" } });

export const claudeRig: Rig = {
  agent: "claude",
  wire,
  model: "claude-sonnet-5-6",
  homeFolder: ".claude",
  homeVariables: (parent) => ({ CLAUDE_CONFIG_DIR: join(parent, ".claude") }),
  keepsOwnRecords: true,
  configure({ home, trusted, modelUrl }) {
    const state = {
      hasCompletedOnboarding: true,
      hasSeenAutoDefaultNudge: true,
      hasSeenAutoDefaultNotice: true,
      theme: "dark",
      customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
      projects: Object.fromEntries(trusted.map((folder) => [folder, { hasTrustDialogAccepted: true }])),
    };
    const settings = { model: this.model, permissions: { defaultMode: "default", allow: ["Bash(node -e *)"] } };
    mkdirSync(join(home, ".claude"), { recursive: true });
    // The second is where Claude looks when CLAUDE_CONFIG_DIR names the folder.
    for (const path of [".claude.json", ".claude/.claude.json"]) writeFileSync(join(home, path), JSON.stringify(state));
    writeFileSync(join(home, ".claude", "settings.json"), JSON.stringify(settings));
    return {
      ANTHROPIC_API_KEY: KEY,
      ANTHROPIC_BASE_URL: modelUrl,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_MAX_RETRIES: "0",
      DISABLE_AUTOUPDATER: "1",
      // In an editor's terminal it would fetch its own extension.
      CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL: "1",
    };
  },
  outsideArguments: [],
  headlessArguments: ["-p"],
  readyText: /❯/,
  keys: { newConversation: "/clear", quit: "/exit", allow: "\r", deny: "\x1b" },
  rebindSubmitKey(folder) {
    const bindings = [{ context: "Chat", bindings: { enter: "chat:newline", "ctrl+s": "chat:submit" } }];
    writeFileSync(join(folder, "keybindings.json"), JSON.stringify({ bindings }));
  },
  tools: {
    sleep: (seconds) => shell(`node -e "setTimeout(Object, ${seconds * 1000})"`),
    askToCreate: (path, seconds = 0) => shell(`touch '${path}' && sleep ${seconds}`),
    shell,
    inBackground: (command) => ({ name: "Bash", input: { command, run_in_background: true } }),
    read: (file_path) => ({ name: "Read", input: { file_path } }),
    write: (file_path, content) => ({ name: "Write", input: { file_path, content } }),
    edit: (file_path, old_string, new_string) => ({ name: "Edit", input: { file_path, old_string, new_string } }),
    subagent: (prompt) => ({
      name: "Agent",
      input: { description: "Look into it", prompt, subagent_type: "general-purpose" },
    }),
  },
  delegation: {
    call: (tool, input) => ({ name: `${OWN_SERVER}__${tool}`, input }),
    offers: ({ raw }, tool) => raw.includes(`${OWN_SERVER}__${tool}`),
    permit(home) {
      const path = join(home, ".claude", "settings.json");
      const settings = JSON.parse(readFileSync(path, "utf8"));
      settings.permissions.allow.push(OWN_SERVER);
      writeFileSync(path, JSON.stringify(settings));
    },
    isReplyable: true,
  },
  tasks: {
    otherModel: "claude-opus-5-5",
    modelNamed: (word) => `claude-${word}`,
    permitEverything(home) {
      const permissions = { defaultMode: "acceptEdits", allow: ["Bash", "Write", "Edit", "Read"] };
      const settings = { model: claudeRig.model, permissions, disableAllHooks: true };
      writeFileSync(join(home, ".claude", "settings.json"), JSON.stringify(settings));
    },
    modes: ["process"],
    enforcesShellPatterns: true,
    asksBeforeShell: true,
  },
  dialog: { text: /Do you want to proceed/, allow: "Yes", deny: "No" },
};
