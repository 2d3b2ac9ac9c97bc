import { join } from "node:path";
import { writeIfChanged } from "../../platform/files";
import { TOOLS } from "../../protocol/policy";
import { type GateDialect, type Headless, type HeadlessRun, isOpen, isUsable } from "../headless";
import { jobTitleOf } from "../job-title";
import { databaseIn } from "./folders";
import { beganElsewhere, forkInto } from "./forking";
import { pluginsForLaunch } from "./integration";
import { settingsForLaunch, TASK_AGENT } from "./launch-settings";
import { offlineStart } from "./plugin-packages";
import { readRun } from "./run-events";
import type { TaskBrief } from "./task-main";
import { permissionsFor } from "./task-permissions";
import { callsOf } from "./tools";

const gate: GateDialect = {
  read({ tool, input, cwd }) {
    const calls = typeof tool === "string" && typeof cwd === "string" ? callsOf(tool, input, cwd) : [];
    if (calls.length === 0) throw new Error("The call names no tool or folder, or its patch no file.");
    return calls;
  },
  answer: (_, { decision, reason }) => JSON.stringify({ isDenied: decision === "deny", reason }),
};

/** An agent's rules outrank the user's general ones, which those in `OPENCODE_PERMISSION` do not. */
const POWERLESS_AGENT = { mode: "primary", permission: { "*": "deny" } };

export const headless: Headless = {
  cannotEnforce: () => undefined,
  reader: readRun,
  gate,
  setupNames: [".opencode", "opencode.json", "opencode.jsonc"],

  async prepare(run) {
    const { site, cwd, resume, model, prompt } = run;
    // From another folder OpenCode would work in the session's own, and never exit.
    const isFork = resume?.transcript !== undefined && (await beganElsewhere(resume.transcript, cwd));
    const sessionId = resume && isFork ? await forkInto(cwd, resume.sessionId, site) : resume?.sessionId;
    const plugins = [writeTaskLoader(run), ...pluginsForLaunch(site)];
    return {
      args: [
        ...["run", "--format=json", `--agent=${TASK_AGENT}`],
        // With a title, it asks no model for one.
        sessionId ? `--session=${sessionId}` : `--title=${jobTitleOf(prompt, 100) ?? "Task"}`,
        ...(model ? [`--model=${model}`] : []),
      ],
      env: {
        ...offlineStart(site, cwd),
        OPENCODE_PURE: "false",
        OPENCODE_CONFIG_CONTENT: settingsForLaunch(site, plugins, { [TASK_AGENT]: POWERLESS_AGENT }),
      },
      stdin: prompt,
      sessionId,
      isFork,
    };
  },
};

function writeTaskLoader({ site, scratch, instructions, gate, permissions }: HeadlessRun): string {
  const { access } = permissions;
  const brief: TaskBrief = {
    gate,
    permissions: permissionsFor(permissions),
    ungated: TOOLS.filter((tool) => access[tool].possible.every(isOpen)),
    hasServers: isUsable(access.mcp),
    database: databaseIn(site.home, site.env),
    instructionsPath: instructions ? join(scratch, "instructions.md") : undefined,
    delegatesThrough: isUsable(access.task) ? site.state.path : undefined,
    ownSettings: settingsForLaunch(site, []),
  };
  if (brief.instructionsPath) writeIfChanged(brief.instructionsPath, instructions);
  const path = join(scratch, "handbell-task.mjs");
  writeIfChanged(
    path,
    `import { createRequire } from "node:module";
const bundle = ${JSON.stringify(join(__dirname, "opencode-task.js"))};
export const HandbellTask = async (openCode) => createRequire(bundle)(bundle).activate(openCode, ${JSON.stringify(brief)});
`,
  );
  return path;
}
