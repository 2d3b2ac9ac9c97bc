import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import { sendEvents, sendJson, type ToolCall, type Wire } from "../scripted-model";
import { ARE_OLDEST_AGENTS } from "../tiers";
import type { Rig } from "./rig";

/** What Codex itself says in the user's name. */
const INJECTED = /^(<[a-z_]+>|<hook_prompt (?!.*your turn is not over)|# AGENTS\.md instructions)/;

const textOf = (content) =>
  typeof content === "string"
    ? content
    : (content ?? []).flatMap((part) => part.text ?? part.encrypted_content ?? []).join("\n");
const isPrompt = ({ type, role, content }) =>
  type === "agent_message" ? textOf(content).includes("NEW_TASK") : role === "user" && !INJECTED.test(textOf(content));
const namesOf = (tools = []) => tools.flatMap((tool) => (tool.tools ? namesOf(tool.tools) : (tool.name ?? tool.type)));

const wire: Wire = {
  // A script's tools are described in the text of the tool that runs it, or else the script must look them up.
  unoffered: ({ name, input }, { tools, raw }) => [
    ...(tools.includes(name.split(".").at(-1)) ? [] : [name]),
    ...[...(name === "exec" ? input : "").matchAll(/\btools\.(\w+)/g)]
      .map(([, tool]) => tool)
      .filter((tool) => !raw.includes(tool) && !String(input).includes(`tool.name === "${tool}"`)),
  ],

  read(url, raw) {
    if (url !== "/v1/responses") return undefined;
    const body = JSON.parse(raw);
    const prompts = [];
    let results = [];
    for (const item of body.input) {
      if (/_call_output$/.test(item.type)) results.push(textOf(item.output));
      else if (isPrompt(item)) {
        prompts.push(textOf(item.content));
        results = [];
      }
    }
    if (body.text?.format?.schema?.properties?.title) {
      return { aside: { text: JSON.stringify({ title: prompts.at(-1).trim().split("\n").at(-1).slice(0, 36) }) } };
    }
    const tools = namesOf([body, ...body.input].flatMap((holder) => holder.tools ?? []));
    return { model: body.model, raw, prompts, results, tools };
  },

  write(response, reply) {
    if ("status" in reply) return sendJson(response, reply.status, { error: { message: reply.message } });
    const id = `resp_${randomUUID()}`;
    const items =
      "text" in reply
        ? [{ type: "message", role: "assistant", content: [{ type: "output_text", text: reply.text }] }]
        : reply.calls.map(itemOf);
    sendEvents(response, [
      { type: "response.created", response: { id } },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      {
        type: "response.completed",
        response: { id, usage: { input_tokens: 100, output_tokens: 20, total_tokens: 120 } },
      },
    ]);
  },
};

/** A tool that takes free text is a custom tool. */
function itemOf({ name: fullName, input }: ToolCall) {
  const [name, namespace] = fullName.split(".").reverse();
  const call = { name, namespace, call_id: `call_${randomUUID()}` };
  return typeof input === "string"
    ? { ...call, type: "custom_tool_call", input }
    : { ...call, type: "function_call", arguments: JSON.stringify(input) };
}

/** The default models have one tool, which runs a script that calls the others. */
export const script = (source: string): ToolCall => ({ name: "exec", input: source });
export const patch = (...lines: string[]) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");

const inScript = (tool: string, input: unknown) => script(`text(await tools.${tool}(${JSON.stringify(input)}));`);
const marked = (mark: string, text: string) => text.replace(/\n$/, "").replace(/^/gm, mark);
const shell = (cmd: string) => inScript("exec_command", { cmd, login: false });

/** A command that outlasts its call goes on in the background, so the script waits for it. */
const shellToItsEnd = (input: object) =>
  script(`// @exec: {"yield_time_ms": 900000}
let run = await tools.exec_command(${JSON.stringify({ ...input, login: false })});
while (run.session_id) run = await tools.write_stdin({ session_id: run.session_id, chars: "" });
text(run);`);

export const codexRig: Rig = {
  agent: "codex",
  wire,
  model: ARE_OLDEST_AGENTS ? "gpt-5.6-sol" : "gpt-6.2-sol",
  homeFolder: ".codex",
  homeVariables: (parent) => ({ CODEX_HOME: join(parent, ".codex") }),
  keepsOwnRecords: true,
  inAnotherFolder: { answer: "2" },
  configure({ home, trusted, modelUrl }) {
    const config = {
      model: this.model,
      model_provider: "scripted",
      check_for_update_on_startup: false,
      // Otherwise a first turn begins without a server that is slow to start, and a scripted call to it fails.
      mcp_optional_startup_grace_ms: 30_000,
      analytics: { enabled: false },
      model_providers: {
        scripted: { name: "Scripted", base_url: `${modelUrl}/v1`, env_key: "SCRIPTED_KEY", wire_api: "responses" },
      },
      projects: Object.fromEntries(trusted.map((folder) => [folder, { trust_level: "trusted" }])),
    };
    mkdirSync(join(home, ".codex"), { recursive: true });
    writeFileSync(join(home, ".codex", "config.toml"), stringify(config));
    return { SCRIPTED_KEY: "dummy-key-for-the-scripted-model" };
  },
  outsideArguments: ARE_OLDEST_AGENTS ? [] : ["--no-daemon"],
  headlessArguments: ["exec", "--skip-git-repo-check", "-"],
  // The box itself is drawn before the session is up.
  readyText: /GPT.* · /i,
  keys: { newConversation: "/new", quit: "/quit", allow: "\r", deny: "\x1b" },
  rebindSubmitKey(folder) {
    appendFileSync(
      join(folder, "config.toml"),
      '\n[tui.keymap.composer]\nsubmit = "ctrl-s"\nhistory_search_next = []\n',
    );
  },
  tools: {
    sleep: (seconds) => shellToItsEnd({ cmd: `node -e "setTimeout(Object, ${seconds * 1000})"` }),
    askToCreate: (path, seconds = 0) =>
      shellToItsEnd({
        cmd: `touch '${path}' && sleep ${seconds}`,
        sandbox_permissions: "require_escalated",
        justification: "May I make the file?",
      }),
    shell,
    unconfinedShell: (cmd) => shellToItsEnd({ cmd, sandbox_permissions: "require_escalated", justification: "May I?" }),
    inBackground: (cmd) => inScript("exec_command", { cmd, login: false, yield_time_ms: 250 }),
    read: (path) => shell(`cat '${path}'`),
    write: (path, content) => inScript("apply_patch", patch(`*** Add File: ${path}`, marked("+", content))),
    edit: (path, before, after) =>
      inScript("apply_patch", patch(`*** Update File: ${path}`, "@@", marked("-", before), marked("+", after))),
    subagent: (message) => ({ name: "collaboration.spawn_agent", input: { task_name: "look_into_it", message } }),
  },
  delegation: {
    // Codex may keep a server's tools out of the request, and tells the model to look for them in this list.
    call: (tool, input) =>
      script(`// @exec: {"yield_time_ms": 900000}
const { name } = ALL_TOOLS.find((tool) => tool.name === "mcp__handbell__${tool}");
text(await tools[name](${JSON.stringify(input)}));`),
    offers: ({ raw }, tool) => raw.includes(`mcp__handbell__${tool}`),
    permit: (home) =>
      appendFileSync(
        join(home, ".codex", "config.toml"),
        '\n[plugins."handbell@handbell".mcp_servers.handbell]\ndefault_tools_approval_mode = "approve"\n',
      ),
    isReplyable: true,
  },
  tasks: {
    otherModel: ARE_OLDEST_AGENTS ? "gpt-5.6-terra" : "gpt-6.1-sol",
    modelNamed: (word) => `gpt-${word}`,
    permitEverything(home) {
      const path = join(home, ".codex", "config.toml");
      const permissive = { sandbox_mode: "danger-full-access", approval_policy: "never", features: { hooks: false } };
      writeFileSync(path, stringify({ ...parse(readFileSync(path, "utf8")), ...permissive }));
      mkdirSync(join(home, ".codex", "rules"), { recursive: true });
      const rules = ["rm", "touch", "echo"].map((name) => `prefix_rule(pattern = ["${name}"], decision = "allow")\n`);
      writeFileSync(join(home, ".codex", "rules", "default.rules"), rules.join(""));
    },
    modes: ["process"],
    cannotLeaveSandbox: ARE_OLDEST_AGENTS,
    enforcesShellPatterns: true,
    asksBeforeShell: false,
  },
  dialog: { text: /Would you like to run the following command/, allow: "Yes, proceed", deny: "No" },
};
