import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ADDED_NOTICE } from "../../../src/protocol/context";
import { ARE_OLDEST_AGENTS } from "../tiers";
import { chatCompletions } from "./chat-completions";
import type { Rig } from "./rig";

const wire = chatCompletions({
  promptIn: (text) =>
    [ADDED_NOTICE, "Handbell: The user has"].some((lead) => text.startsWith(lead)) ? undefined : text,
});

/** pi itself never asks before a tool. People who want it to add an extension like this. */
const PERMISSION_GATE = `module.exports = (pi) => {
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "bash" || !input.command.startsWith("touch ")) return;
    const isAllowed = await ctx.ui.confirm("Run this command?", input.command);
    if (!isAllowed) return { block: true, reason: "The user said no." };
  });
};
`;

const shell = (command) => ({ name: "bash", input: { command } });

export const piRig: Rig = {
  agent: "pi",
  wire,
  model: "scripted/first",
  homeFolder: ".pi/agent",
  homeVariables: (parent) => ({ PI_CODING_AGENT_DIR: join(parent, ".pi/agent") }),
  keepsOwnRecords: false,
  goesOnAfterDenial: true,
  inAnotherFolder: { answer: "1" },
  configure({ home, modelUrl }) {
    const folder = join(home, this.homeFolder);
    const cost = { input: 1, output: 5, cacheRead: 0, cacheWrite: 0 };
    const models = ["first", "second", "auth", "missing-model", "rate-limit", "overload"].map((id) => ({ id, cost }));
    const scripted = { baseUrl: `${modelUrl}/v1`, api: "openai-completions", apiKey: "dummy", models };
    mkdirSync(join(folder, "extensions"), { recursive: true });
    writeFileSync(join(folder, "models.json"), JSON.stringify({ providers: { scripted } }));
    writeFileSync(
      join(folder, "settings.json"),
      JSON.stringify({ defaultProvider: "scripted", defaultModel: "first" }),
    );
    writeFileSync(join(folder, "extensions", "permission-gate.js"), PERMISSION_GATE);
    return { PI_OFFLINE: "1" };
  },
  outsideArguments: [],
  headlessArguments: ["-p"],
  readyText: /\[Extensions\]/,
  keys: { newConversation: "/new", quit: "/quit", allow: "\r", deny: "\x1b" },
  rebindSubmitKey(folder) {
    const bindings = { "tui.input.submit": "ctrl+s", "tui.input.newLine": "enter" };
    writeFileSync(join(folder, "keybindings.json"), JSON.stringify(bindings));
  },
  tools: {
    sleep: (seconds) => shell(`node -e "setTimeout(Object, ${seconds * 1000})"`),
    askToCreate: (path, seconds = 0) => shell(`touch '${path}' && sleep ${seconds}`),
    shell,
    inBackground: (command) => shell(`${command} >/dev/null 2>&1 &`),
    read: (path) => ({ name: "read", input: { path } }),
    write: (path, content) => ({ name: "write", input: { path, content } }),
    edit: (path, oldText, newText) => ({ name: "edit", input: { path, edits: [{ oldText, newText }] } }),
  },
  delegation: {
    call: (name, input) => ({ name, input }),
    offers: ({ tools }, tool) => tools.includes(tool),
    permit() {},
    isReplyable: true,
  },
  tasks: {
    otherModel: "scripted/second",
    modelNamed: (word) => `scripted/${word}`,
    permitEverything: (home) => rmSync(join(home, ".pi/agent/extensions/permission-gate.js"), { force: true }),
    // The SDK of the oldest pi is too old to be used.
    modes: ARE_OLDEST_AGENTS ? ["process"] : ["in-process", "process"],
    enforcesShellPatterns: true,
    asksBeforeShell: true,
  },
  dialog: { text: /Run this command\?/, allow: "Yes", deny: "No" },
};
