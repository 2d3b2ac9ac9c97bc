import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ADDED_NOTICE } from "../../../src/protocol/context";
import { chatCompletions } from "./chat-completions";
import type { Rig } from "./rig";

const wire = chatCompletions({
  promptIn: (text) => text.split(ADDED_NOTICE)[0].split("Handbell: The user has")[0],
  asideTo: ({ raw, prompts }) => (raw.includes("title generator") ? prompts.at(-1).split("\n")[0] : undefined),
});

const configPath = (home: string) => join(home, ".config/opencode/opencode.json");

export function changeOpenCodeConfig(home: string, changes: object) {
  const config = JSON.parse(readFileSync(configPath(home), "utf8"));
  writeFileSync(configPath(home), JSON.stringify({ ...config, ...changes }));
}

const shell = (command) => ({ name: "bash", input: { command, description: "Run a command", timeout: 900_000 } });

export const opencodeRig: Rig = {
  agent: "opencode",
  wire,
  isSparinglyTested: true,
  model: "scripted/first",
  homeFolder: ".local/share/opencode",
  homeVariables: (parent) => ({ XDG_DATA_HOME: join(parent, ".local/share") }),
  keepsOwnRecords: false,
  configure({ home, modelUrl }) {
    const names = ["first", "second", "gpt-5.5", "auth", "missing-model", "rate-limit", "overload"];
    const scripted = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${modelUrl}/v1`, apiKey: "dummy" },
      models: Object.fromEntries(names.map((name) => [name, { cost: { input: 1, output: 5 } }])),
    };
    const config = {
      $schema: "https://opencode.ai/config.json",
      model: this.model,
      enabled_providers: ["scripted"],
      autoupdate: false,
      provider: { scripted },
      permission: { bash: { "touch *": "ask" } },
    };
    for (const folder of [".config/opencode", this.homeFolder]) mkdirSync(join(home, folder), { recursive: true });
    writeFileSync(configPath(home), JSON.stringify(config));
    // It tries to install a package whenever it starts.
    return { OPENCODE_DISABLE_MODELS_FETCH: "1", npm_config_registry: `${modelUrl}/npm/` };
  },
  outsideArguments: [],
  headlessArguments: ["run"],
  readyText: /ctrl\+p commands/,
  keys: { newConversation: "/new", quit: "/exit", allow: "\r", deny: "\x1b" },
  inAnotherFolder: { onlyForks: true },
  keepsModelOnResume: true,
  needsEscTwice: true,
  connectedFolder: ".config/opencode",
  storage: {
    textOf(transcript) {
      const [path, id] = transcript.split("#");
      const database = new DatabaseSync(path, { readOnly: true });
      const parts = database.prepare("SELECT data FROM part WHERE session_id = ?").all(id);
      database.close();
      return parts.map(({ data }) => data).join("\n");
    },
    deleteArguments: (id) => ["session", "delete", id],
  },
  rebindSubmitKey: (folder) =>
    writeFileSync(
      join(folder, "../../../.config/opencode/tui.json"),
      JSON.stringify({ keybinds: { input_submit: "ctrl+s", input_newline: "return" } }),
    ),
  tools: {
    sleep: (seconds) => shell(`node -e "setTimeout(Object, ${seconds * 1000})"`),
    askToCreate: (path, seconds = 0) => shell(`touch '${path}' && sleep ${seconds}`),
    shell,
    inBackground: (command) => shell(`${command} >/dev/null 2>&1 &`),
    read: (filePath) => ({ name: "read", input: { filePath } }),
    write: (filePath, content) => ({ name: "write", input: { filePath, content } }),
    edit: (filePath, oldString, newString) => ({ name: "edit", input: { filePath, oldString, newString } }),
    subagent: (prompt) => ({ name: "task", input: { subagent_type: "general", description: "A part", prompt } }),
  },
  delegation: {
    call: (tool, input) => ({ name: `handbell_${tool}`, input }),
    offers: ({ tools }, tool) => tools.includes(`handbell_${tool}`),
    permit() {},
    isReplyable: true,
  },
  tasks: {
    otherModel: "scripted/second",
    modelNamed: (word) => `scripted/${word}`,
    permitEverything: (home) => changeOpenCodeConfig(home, { permission: { "*": "allow" } }),
    modes: ["process"],
    enforcesShellPatterns: true,
    asksBeforeShell: true,
  },
  dialog: { text: /Permission required/, allow: "Allow once", deny: "Reject" },
};
