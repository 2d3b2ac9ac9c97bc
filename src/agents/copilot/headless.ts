import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { HandbellError } from "../../platform/errors";
import { isInside, writeIfChanged } from "../../platform/files";
import { checkoutOf } from "../../platform/repository";
import { TASK_TOOLS } from "../../protocol/agent-tools";
import { TOOLS, type Tool, WRITING_TOOLS } from "../../protocol/policy";
import { type Headless, type HeadlessRun, isUsable, type Permissions } from "../headless";
import { SERVER } from "../own-tools";
import { gate, gateArgument, needsGate } from "./gate";
import { disablesHooks, hookArguments, serverArgument } from "./integration";
import { readRun } from "./run-events";
import { transcriptPathOf } from "./session-folders";
import { resumeArguments } from "./terminal";
import { PATCH_TOOL, SHELL_COMPANIONS, TOOL_NAMES } from "./tools";

const PROJECT_SETTINGS = [".github/copilot", ".claude"].flatMap((folder) =>
  ["settings.json", "settings.local.json"].map((name) => join(folder, name)),
);
/** What Copilot calls the permissions that these tools need. */
const PERMISSION_KINDS: [kind: string, tools: readonly Tool[]][] = [
  ["write", WRITING_TOOLS],
  ["shell", ["bash"]],
  ["url", ["web"]],
];

/** Flags take tools away and grant them, and the gate only ever denies: a hook's `allow` would outrank the user's own denials. */
export const headless: Headless = {
  cannotEnforce: () => undefined,
  reader: readRun,
  countsInTranscript: true,
  gate,
  setupNames: [
    ".copilot",
    ...["copilot", "hooks", "extensions", "mcp.json", "lsp.json"].map((name) => `.github/${name}`),
  ],

  async prepare(run) {
    const { site, permissions, cwd } = run;
    if (needsGate(permissions)) refuseWithoutHooks(cwd);
    const sessionId = run.resume?.sessionId ?? randomUUID();
    return {
      args: [
        ...["--output-format=json", "--no-ask-user"],
        ...(run.resume ? resumeArguments(sessionId, cwd) : [`--session-id=${sessionId}`]),
        ...(run.model ? [`--model=${run.model}`] : []),
        ...(needsGate(permissions) ? [gateArgument(run)] : []),
        ...hookArguments(site),
        ...serverArguments(run),
        ...toolArguments(permissions),
        ...grants(permissions),
      ],
      env: { COPILOT_CUSTOM_INSTRUCTIONS_DIRS: instructionFolders(run).join(",") },
      stdin: run.prompt,
      sessionId,
      transcript: transcriptPathOf(site.home, sessionId),
    };
  },
};

function refuseWithoutHooks(cwd: string): void {
  const project = checkoutOf(cwd) ?? cwd;
  const path = [cwd, project]
    .flatMap((folder) => PROJECT_SETTINGS.map((name) => join(folder, name)))
    .find(disablesHooks);
  if (path)
    throw new HandbellError(
      "refused",
      `Copilot CLI cannot enforce this task's policy while hooks are turned off. Remove "disableAllHooks" from ${path}, or use another agent.`,
    );
}

function serverArguments({ site, permissions: { access } }: HeadlessRun): string[] {
  return [
    // The hub judges these calls.
    ...(isUsable(access.task)
      ? [serverArgument(site.state, true), `--allow-tool=${SERVER}`]
      : [`--disable-mcp-server=${SERVER}`]),
    ...(isUsable(access.mcp) ? [] : ["--disable-builtin-mcps"]),
  ];
}

/** A tool that can never be used is taken away, which needs no hook. */
function toolArguments({ access }: Permissions): string[] {
  const usable = TOOLS.filter((tool) => isUsable(access[tool]));
  const namesOf = (tools: readonly Tool[]) => [
    ...tools.flatMap((tool) => TOOL_NAMES[tool] ?? []),
    ...(tools.includes("bash") ? SHELL_COMPANIONS : []),
    ...(tools.some((tool) => WRITING_TOOLS.includes(tool)) ? [PATCH_TOOL] : []),
  ];
  const kept = [...namesOf(usable), ...(usable.includes("task") ? TASK_TOOLS.map((tool) => `${SERVER}-${tool}`) : [])];
  // An empty list would mean all of them.
  if (!usable.includes("mcp") && !usable.includes("other")) return [`--available-tools=${kept.join(",") || "none"}`];
  const removed = namesOf(TOOLS).filter((name) => !kept.includes(name));
  return removed.length > 0 ? [`--excluded-tools=${removed.join(",")}`] : [];
}

/** Only where the gate decides every call. Where some are left to the user's settings, a grant would cover those too. */
function grants({ access }: Permissions): string[] {
  return PERMISSION_KINDS.filter(([, tools]) => {
    const possible = tools.flatMap((tool) => access[tool].possible);
    return !possible.includes("inherit") && possible.some((decision) => decision !== "deny");
  }).map(([kind]) => `--allow-tool=${kind}`);
}

/** The user's own and the subagent's, but not those of a task that has delegated this one. */
function instructionFolders({ site, scratch, instructions }: HeadlessRun): string[] {
  const inherited = site.env.COPILOT_CUSTOM_INSTRUCTIONS_DIRS?.split(",") ?? [];
  const own = join(scratch, "instructions");
  if (instructions) writeIfChanged(join(own, "subagent.instructions.md"), instructions);
  return [
    ...inherited.filter((folder) => folder && !isInside(site.state.path, folder)),
    ...(instructions ? [own] : []),
  ];
}
