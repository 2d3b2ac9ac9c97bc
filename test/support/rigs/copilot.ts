import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { madeOnce, toolsFor } from "../tools";
import { chatCompletions } from "./chat-completions";
import type { Rig } from "./rig";

const wire = chatCompletions({
  promptIn(text) {
    const typed = text.replace(/^<current_datetime>.*?<\/current_datetime>\s*/s, "").split("<system_reminder>")[0];
    return typed.trim() || undefined;
  },
});

/** Copilot unpacks 235 MB into a cache on its first run, so all tests share one. */
function sharedCache() {
  return madeOnce("copilot-cache", (folder) => {
    const { agentBin, node } = toolsFor();
    const env = { HOME: folder, COPILOT_CACHE_HOME: folder, COPILOT_OFFLINE: "true", PATH: dirname(node) };
    execFileSync(join(agentBin, "copilot"), ["--version"], { env });
  });
}

const approve = (home: string, folder: string, ...approvals: object[]) =>
  writeFileSync(
    join(home, ".copilot", "permissions-config.json"),
    JSON.stringify({
      locations: { [folder]: { tool_approvals: approvals, allowed_directories: [join(home, ".handbell/bin")] } },
    }),
  );
const commands = (...commandIdentifiers: string[]) => ({ kind: "commands", commandIdentifiers });
const shell = (command) => ({ name: "bash", input: { command, description: "Run a command", initial_wait: 600 } });

export const copilotRig: Rig = {
  agent: "copilot",
  wire,
  isSparinglyTested: true,
  model: "first",
  homeFolder: ".copilot",
  homeVariables: (parent) => ({ COPILOT_HOME: join(parent, ".copilot") }),
  keepsOwnRecords: true,
  configure({ home, trusted, modelUrl }) {
    mkdirSync(join(home, ".copilot"), { recursive: true });
    writeFileSync(join(home, ".copilot", "config.json"), JSON.stringify({ trustedFolders: trusted }));
    approve(home, trusted[0], commands("node"));
    return {
      COPILOT_OFFLINE: "true",
      COPILOT_PROVIDER_BASE_URL: `${modelUrl}/v1`,
      COPILOT_MODEL: this.model,
      COPILOT_CACHE_HOME: sharedCache(),
    };
  },
  outsideArguments: [],
  headlessArguments: [],
  readyText: /\/ commands/,
  keys: { newConversation: "/clear", quit: "/exit", allow: "\r", deny: "\x1b" },
  needsEscTwice: true,
  tools: {
    sleep: (seconds) => shell(`node -e "setTimeout(Object, ${seconds * 1000})"`),
    askToCreate: (path, seconds = 0) => shell(`touch '${path}' && sleep ${seconds}`),
    shell,
    inBackground: (command) => ({ name: "bash", input: { command, description: "Run a command", mode: "async" } }),
    read: (path) => ({ name: "view", input: { path } }),
    write: (path, file_text) => ({ name: "create", input: { path, file_text } }),
    edit: (path, old_str, new_str) => ({ name: "edit", input: { path, old_str, new_str } }),
    subagent: (prompt) => ({
      name: "task",
      input: { agent_type: "general-purpose", name: "helper", description: "A part", prompt },
    }),
  },
  delegation: {
    call: (tool, input) => ({ name: `handbell-${tool}`, input }),
    offers: ({ tools }, tool) => tools.includes(`handbell-${tool}`),
    permit: (home) =>
      approve(home, join(home, "project"), commands("node"), { kind: "mcp", serverName: "handbell", toolName: null }),
    isReplyable: false,
  },
  tasks: {
    otherModel: "second",
    modelNamed: (word) => `scripted-${word}`,
    permitEverything: (home) =>
      approve(
        home,
        join(home, "project"),
        commands("node", "touch", "rm", "rg", "sleep", "echo", join(home, ".handbell/bin/handbell")),
        { kind: "write" },
      ),
    modes: ["process"],
    enforcesShellPatterns: true,
    asksBeforeShell: true,
  },
  dialog: { text: /Do you want to run this command\?/, allow: "Yes", deny: "No" },
};
