import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { HandbellError } from "../../platform/errors";
import { peekJson, writeIfChanged, writeJson } from "../../platform/files";
import { fieldsOf, listOf, stringOf } from "../../platform/json";
import { TOOLS, type Tool } from "../../protocol/policy";
import {
  GATE_TIMEOUT_SECONDS,
  type GateDialect,
  type Headless,
  type HeadlessRun,
  isUsable,
  type Permissions,
} from "../headless";
import { isAtLeast } from "../program-version";
import type { LaunchSite } from "../site";
import { hookHandler } from "./hook-handler";
import { NO_TOOLS_UNCONNECTED, routeForHooks } from "./integration";
import { maySkipHooks } from "./managed-settings";
import { readRun } from "./run-events";
import { callOf, OWN_SERVER, TOOL_NAMES } from "./tools";

/** Earlier versions lack `--permission-prompts`, and deny a headless run's prompts without running the hook for them. */
const ASKS_HOOKS_WHEN_HEADLESS = "2.1.259";
/** Tells the gate of such a version that it must allow a call before Claude would ask. */
const ALLOW_EARLY = "HANDBELL_CLAUDE_ALLOW_EARLY";

const gate: GateDialect = {
  read(payload) {
    const name = stringOf(payload.tool_name);
    if (!name) throw new Error("The hook names no tool.");
    return name.startsWith(`${OWN_SERVER}__`) ? [] : [callOf(name, payload.tool_input)];
  },

  // Allowing only once Claude would have asked leaves the most to the user's own settings.
  answer({ hook_event_name: hookEventName }, { decision, reason }) {
    const output =
      hookEventName === "PermissionRequest"
        ? decision === "allow" && { decision: { behavior: "allow" } }
        : (decision === "deny" || (decision === "allow" && process.env[ALLOW_EARLY])) && {
            permissionDecision: decision,
            permissionDecisionReason: reason,
          };
    return output ? JSON.stringify({ hookSpecificOutput: { hookEventName, ...output } }) : "";
  },
};

export const headless: Headless = {
  cannotEnforce({ access }, site) {
    // With no rule that asks, the gate is all that stands between a task and what the user has allowed.
    if (!allowsEarly(site) || gatedTools(access).length === 0 || !maySkipHooks(site)) return undefined;
    return `version ${site.program.version} may be set up to skip hooks, so it must be updated to ${ASKS_HOOKS_WHEN_HEADLESS} or later`;
  },
  reader: readRun,
  gate,
  setupNames: [".claude", ".mcp.json"],

  async prepare(run) {
    const sessionId = run.resume?.sessionId ?? randomUUID();
    const [settings, instructions] = [join(run.scratch, "settings.json"), join(run.scratch, "instructions.md")];
    const delegates = isUsable(run.permissions.access.task);
    const { args: pluginArguments, hooksFile } = await routeForHooks(run.site, delegates ? "delegating-task" : "task");
    if (hooksFile && delegates)
      throw new HandbellError("refused", `${NO_TOOLS_UNCONNECTED}. Run "handbell connect claude".`);
    writeJson(settings, withHooksOf(hooksFile, gateSettings(run)));
    writeIfChanged(instructions, run.instructions);
    return {
      args: [
        ...["-p", "--output-format", "stream-json", "--verbose"],
        run.resume ? `--resume=${sessionId}` : `--session-id=${sessionId}`,
        ...(run.model ? [`--model=${run.model}`] : []),
        ...(run.instructions ? ["--append-system-prompt-file", instructions] : []),
        ...["--permission-mode", "manual", "--settings", settings],
        ...(allowsEarly(run.site) ? [] : ["--permission-prompts", "none"]),
        ...pluginArguments,
        ...toolArguments(run.permissions),
      ],
      stdin: run.prompt.trimStart().startsWith("/") ? `Task:\n${run.prompt}` : run.prompt,
      env: {
        ...(allowsEarly(run.site) && { [ALLOW_EARLY]: "1" }),
        // Claude would put the file that an @ names into the prompt, whatever the policy says of reading it.
        ...(/(^|\s)@/.test(run.prompt) && { CLAUDE_CODE_DISABLE_ATTACHMENTS: "1" }),
      },
      sessionId,
    };
  },
};

function allowsEarly({ program }: LaunchSite): boolean {
  return !isAtLeast(program, ASKS_HOOKS_WHEN_HEADLESS);
}

/** A tool that can never be used is taken away, which needs no hook. */
function toolArguments({ access }: Permissions): string[] {
  const namesOf = (tools: Tool[]) => tools.flatMap((tool) => TOOL_NAMES[tool] ?? []);
  const usable = TOOLS.filter((tool) => isUsable(access[tool]));
  const removed = [
    ...namesOf(TOOLS.filter((tool) => !usable.includes(tool))),
    ...(usable.includes("mcp") || usable.includes("task") ? [] : ["mcp__*"]),
  ];
  const othersByName = access.other.patterns.flatMap(({ pattern, decision }) =>
    decision === "deny" ? [] : (pattern ?? []),
  );
  return [
    ...(access.other.usual === "deny" ? [`--tools=${[...namesOf(usable), ...othersByName].join(",")}`] : []),
    // The hub judges these calls.
    ...(usable.includes("task") ? [`--allowedTools=${OWN_SERVER}`] : []),
    ...(removed.length > 0 ? [`--disallowedTools=${removed.join(",")}`] : []),
  ];
}

function toolsThatMayGet(access: Permissions["access"], ...decisions: string[]): Tool[] {
  return TOOLS.filter((tool) => isUsable(access[tool]) && access[tool].possible.some((one) => decisions.includes(one)));
}

function gatedTools(access: Permissions["access"]): Tool[] {
  // With delegation on, other servers' tools cannot be taken away by name.
  const hasOtherServers = isUsable(access.task) && !isUsable(access.mcp);
  return [...toolsThatMayGet(access, "deny", "ask"), ...(hasOtherServers ? ["mcp" as const] : [])];
}

function gateSettings({ permissions: { access }, gate: gateCommand, site }: HeadlessRun) {
  const matchers: Partial<Record<Tool, string[]>> = { ...TOOL_NAMES, mcp: ["mcp__.*"], other: [".*"] };
  const hookOn = (tools: Tool[]) => {
    const matcher = tools.flatMap((tool) => matchers[tool] ?? []).join("|");
    const hooks = [{ ...hookHandler(gateCommand), timeout: GATE_TIMEOUT_SECONDS }];
    return matcher ? [{ matcher: `^(${matcher})$`, hooks }] : [];
  };
  const [gated, allowed] = [gatedTools(access), toolsThatMayGet(access, "allow", "ask")];
  if (allowsEarly(site)) return { disableAllHooks: false, hooks: { PreToolUse: hookOn([...gated, ...allowed]) } };
  const inherited = toolsThatMayGet(access, "inherit");
  return {
    disableAllHooks: false,
    // Whatever the user has allowed, these then run only if the gate says so.
    permissions: { ask: gated.filter((tool) => !inherited.includes(tool)).flatMap((tool) => TOOL_NAMES[tool] ?? []) },
    hooks: { PreToolUse: hookOn(gated), PermissionRequest: hookOn(allowed) },
  };
}

/** Of two `--settings`, Claude reads only the last. */
function withHooksOf(file: string | undefined, settings: { hooks: Partial<Record<string, object[]>> }) {
  const more = Object.entries(file ? fieldsOf(fieldsOf(peekJson(file)).hooks) : {});
  const merged = more.map(([event, groups]) => [event, [...(settings.hooks[event] ?? []), ...listOf(groups)]]);
  return { ...settings, hooks: { ...settings.hooks, ...Object.fromEntries(merged) } };
}
