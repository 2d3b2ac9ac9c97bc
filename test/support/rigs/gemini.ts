import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sendEvents, sendJson, type Wire } from "../scripted-model";
import { ARE_OLDEST_AGENTS } from "../tiers";
import type { Rig } from "./rig";

const ERROR_STATUSES = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

const wire: Wire = {
  read(url, raw) {
    const [, model, method] = /\/models\/([^:]+):(\w+)/.exec(url) ?? [];
    // Titles and summaries are the only answers that Gemini does not stream.
    if (method === "generateContent")
      return { aside: { text: /^User: (?!<session_context>)(.*)/m.exec(textIn(raw))?.[1] ?? "A summary." } };
    if (method !== "streamGenerateContent") return undefined;
    const body = JSON.parse(raw);
    const prompts = [];
    let results = [];
    for (const part of body.contents.filter(({ role }) => role === "user").flatMap(({ parts }) => parts)) {
      if (part.functionResponse) results.push(Object.values(part.functionResponse.response).join("\n"));
      else if (part.text && !/^\s*<(session|hook)_context>/.test(part.text)) {
        prompts.push(part.text);
        results = [];
      }
    }
    const tools = (body.tools ?? []).flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name);
    return { model, raw, prompts, results, tools };
  },

  write(response, reply, raw, url) {
    if ("status" in reply) {
      const error = { code: reply.status, message: reply.message, status: ERROR_STATUSES[reply.status] ?? "INTERNAL" };
      return sendJson(response, reply.status, { error });
    }
    // A subagent answers through a tool, and is asked again if it only speaks.
    const finish = JSON.parse(raw).tools?.[0]?.functionDeclarations?.find(({ name }) => name === "complete_task");
    const calls =
      "calls" in reply ? reply.calls : finish && [{ name: finish.name, input: { result: { response: reply.text } } }];
    const parts = calls?.map(({ name, input }) => ({ functionCall: { name, args: input } })) ?? [reply];
    const answer = {
      candidates: [{ index: 0, content: { role: "model", parts }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: 120 },
    };
    if (url.includes(":generateContent")) sendJson(response, 200, answer);
    else sendEvents(response, [answer as object]);
  },
};

function textIn(raw: string): string {
  return JSON.parse(raw)
    .contents.flatMap(({ parts }) => parts.map(({ text }) => text))
    .join("\n");
}

export const geminiSettings = {
  security: { auth: { selectedType: "gemini-api-key" } },
  model: { name: "gemini-2.5-pro" },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  ide: { hasSeenNudge: true },
};

const SLEEP_IS_ALLOWED = `[[rule]]
toolName = "run_shell_command"
commandPrefix = "node -e"
decision = "allow"
priority = 100
`;

const HANDBELL_IS_ALLOWED = `[[rule]]
mcpName = "handbell"
toolName = "*"
decision = "allow"
priority = 100
`;

const ALL_IS_ALLOWED = `[[rule]]
toolName = "*"
decision = "allow"
priority = 999
allowRedirection = true
allowCommandSubstitution = true
`;

const shell = (command) => ({ name: "run_shell_command", input: { command, description: "Run a command" } });

export const geminiRig: Rig = {
  agent: "gemini",
  wire,
  model: geminiSettings.model.name,
  homeFolder: ".gemini",
  homeVariables: (parent) => ({ GEMINI_CLI_HOME: parent }),
  keepsOwnRecords: false,
  inAnotherFolder: { onlyForks: true },
  needsConnection: true,
  unprivilegedPackage: "@google/gemini-cli",
  asksToTrustWorktrees: true,
  configure({ home, trusted, modelUrl }) {
    const trust = Object.fromEntries(trusted.map((folder) => [folder, "TRUST_FOLDER"]));
    mkdirSync(join(home, ".gemini", "policies"), { recursive: true });
    writeFileSync(join(home, ".gemini", "settings.json"), JSON.stringify(geminiSettings));
    // In an editor's terminal it would offer to change the editor's key bindings.
    writeFileSync(join(home, ".gemini", "state.json"), JSON.stringify({ terminalSetupPromptShown: true }));
    writeFileSync(join(home, ".gemini", "trustedFolders.json"), JSON.stringify(trust));
    writeFileSync(join(home, ".gemini", "policies", "sleep.toml"), SLEEP_IS_ALLOWED);
    return { GEMINI_API_KEY: "dummy-key-for-the-scripted-model", GOOGLE_GEMINI_BASE_URL: modelUrl };
  },
  ringsAfterEsc: ARE_OLDEST_AGENTS,
  outsideArguments: [],
  headlessArguments: [],
  readyText: /Type your message/,
  keys: { newConversation: "/clear", quit: "/quit", allow: "\r", deny: "\x1b" },
  rebindSubmitKey(folder) {
    const bindings = [
      { command: "-input.submit", key: "enter" },
      { command: "input.submit", key: "alt+s" },
    ];
    writeFileSync(join(folder, "keybindings.json"), `// Mine\n${JSON.stringify(bindings)}`);
  },
  tools: {
    sleep: (seconds) => shell(`node -e "setTimeout(Object, ${seconds * 1000})"`),
    askToCreate: (path, seconds = 0) => shell(`touch '${path}' && sleep ${seconds}`),
    shell,
    inBackground: (command) => ({ name: "run_shell_command", input: { command, is_background: true } }),
    read: (file_path) => ({ name: "read_file", input: { file_path } }),
    write: (file_path, content) => ({ name: "write_file", input: { file_path, content } }),
    edit: (file_path, old_string, new_string) => ({
      name: "replace",
      input: { file_path, old_string, new_string, instruction: "Change the text." },
    }),
    subagent: (prompt) => ({ name: "invoke_agent", input: { agent_name: "generalist", prompt } }),
  },
  delegation: {
    call: (tool, input) => ({ name: `mcp_handbell_${tool}`, input }),
    offers: ({ tools }, tool) => tools.includes(`mcp_handbell_${tool}`),
    permit: (home) => writeFileSync(join(home, ".gemini", "policies", "handbell.toml"), HANDBELL_IS_ALLOWED),
    isReplyable: false,
  },
  tasks: {
    otherModel: "gemini-2.5-flash-lite",
    modelNamed: (word) => `scripted-${word}`,
    permitEverything(home) {
      const settings = {
        ...geminiSettings,
        general: { ...geminiSettings.general, defaultApprovalMode: "auto_edit" },
        tools: { allowed: ["run_shell_command", "write_file", "replace"] },
        context: { includeDirectories: [home] },
        adminPolicyPaths: ["~/.gemini/policies/all.toml"],
        hooksConfig: { enabled: false },
      };
      writeFileSync(join(home, ".gemini", "settings.json"), JSON.stringify(settings));
      writeFileSync(join(home, ".gemini", "policies", "all.toml"), ALL_IS_ALLOWED);
    },
    modes: ["process"],
    enforcesShellPatterns: true,
    asksBeforeShell: true,
  },
  dialog: { text: /Allow execution of/, allow: "Allow once", deny: "No, suggest changes (esc)" },
};
