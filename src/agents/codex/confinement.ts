import { type Fields, fieldsOf } from "../../platform/json";
import { TOOLS, type Tool } from "../../protocol/policy";
import { isOpen, isUsable, type Permissions, type ToolAccess } from "../headless";
import { overrides } from "./overrides";

/** Codex's patterns cannot look ahead. */
const ALL_BUT_BASH = "^([^B]|B[^a]|Ba[^s]|Bas[^h]|Bash.)";
const MATCHERS: Partial<Record<Tool, string>> = {
  read: "^view_image$",
  edit: "^apply_patch$",
  write: "^apply_patch$",
  bash: "^Bash$",
  web: "^web",
  mcp: "^mcp__|_mcp_resource",
  other: ALL_BUT_BASH,
};

const isFree = ({ possible }: ToolAccess) => possible.every(isOpen);

/** Codex has no tool for reading. A task that may read and not use the shell gets one that can do nothing else. */
export function readsByShell({ access }: Permissions): boolean {
  return !isUsable(access.bash) && isUsable(access.read);
}

export function cannotEnforce(permissions: Permissions): string | undefined {
  const { read, grep, find, ls } = permissions.access;
  if (readsByShell(permissions) && !isFree(read))
    return "it reads files only through a shell, which cannot be limited to certain paths";
  if (!isUsable(permissions.access.bash) && !isUsable(read) && [grep, find, ls].some(isUsable))
    return "it searches only through a shell, which cannot be kept from reading";
  return undefined;
}

/** The tools whose calls the gate judges before they run, and when Codex would ask; empty for none. */
export function gateMatchers(permissions: Permissions): { before: string; onAsking: string } {
  const { access } = permissions;
  const matcherOf = (tools: Tool[]) => [...new Set(tools.flatMap((tool) => MATCHERS[tool] ?? []))].join("|");
  // When Codex asks about a patch that was given to the shell, it does not say which folder the paths are from.
  // That is safe only if the judgement before the call, which does know, left nothing to the user's settings.
  const approvesPatches = ![access.edit, access.write].some(({ possible }) => possible.includes("inherit"));
  return {
    before: matcherOf(TOOLS.filter((tool) => !isFree(access[tool]) && !(tool === "bash" && readsByShell(permissions)))),
    onAsking: matcherOf(["bash", "mcp", ...(approvesPatches ? (["edit"] as const) : [])]),
  };
}

/** What holds with no hook: the sandbox, who may lift it, and the tools that are taken away. `settings` are the user's. */
export function confinement(permissions: Permissions, settings: Fields, isResumed: boolean): string[] {
  const { bash, read, web, mcp, other } = permissions.access;
  const usersSandbox = settings.sandbox_mode;
  const isNeverAsked = settings.approval_policy === "never" && (usersSandbox ?? "read-only") === "read-only";
  const servers = Object.keys(fieldsOf(settings.mcp_servers)).map((name) => [name, { enabled: false }]);
  const parts: [applies: boolean, args: string[]][] = [
    // A rule of the user's that allows a command runs it outside the sandbox.
    [!isUsable(bash), ["--sandbox", "read-only", "--ignore-rules"]],
    // A session keeps the sandbox of its last run, which may have had no shell.
    [
      isResumed && bash.usual === "allow",
      ["--sandbox", usersSandbox === "danger-full-access" ? usersSandbox : "workspace-write"],
    ],
    // Whatever leaves the sandbox is then put to the gate, and refused unless that allows it.
    [
      !bash.possible.includes("inherit") || isNeverAsked,
      overrides({ approval_policy: "on-request", approvals_reviewer: "user" }),
    ],
    [!isUsable(bash) && !isUsable(read), overrides({ "features.shell_tool": false, "features.view_image": false })],
    // The provider runs a search, so no hook sees it.
    [!isFree(web), overrides({ web_search: "disabled" })],
    [!isUsable(mcp), overrides({ mcp_servers: Object.fromEntries(servers), "features.apps": false })],
    [
      !isUsable(other),
      overrides({ "agents.enabled": false, "features.goals": false, "features.image_generation": false }),
    ],
  ];
  return parts.flatMap(([applies, args]) => (applies ? args : []));
}
