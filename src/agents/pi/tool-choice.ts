import { TASK_TOOLS } from "../../protocol/agent-tools";
import { isUsable, type Permissions } from "../headless";
import { settingsIn } from "./settings";
import { FILE_TOOLS, SHELL_TOOLS, SPARE_PREFIX } from "./tools";

export const OWN_TASK_TOOLS = TASK_TOOLS.flatMap((tool) => [tool, SPARE_PREFIX + tool]);

export const CAN_TURN_OFF_MCP = "1.0.4";

/** Which tools pi offers the model. The gate judges each call all the same. */
export interface ToolChoice {
  /** Nothing leaves it to the user's settings. */
  only?: string[];
  excluded: string[];
  mcp: boolean;
}

export function chooseTools({ access }: Permissions, home: string): ToolChoice {
  const mcp = isUsable(access.mcp);
  const excluded = [
    ...FILE_TOOLS.filter((tool) => !isUsable(access[tool])),
    ...(isUsable(access.bash) ? [] : SHELL_TOOLS),
  ];
  if (access.other.usual !== "deny") return { excluded, mcp };

  // Naming a shell switches it on, which only a grant may do if the user has switched it off.
  const isGranted = access.bash.possible.some((decision) => decision === "allow" || decision === "ask");
  const shells = SHELL_TOOLS.filter((shell) => isSwitchedOn(shell, home) || (shell === "bash" && isGranted));
  const named = access.other.patterns.flatMap(({ pattern = "", decision }) =>
    decision !== "deny" && /^[\w*][\w*.-]*$/.test(pattern) ? pattern : [],
  );
  const own = isUsable(access.task) ? OWN_TASK_TOOLS : [];
  return {
    only: [...FILE_TOOLS, ...shells, ...named, ...own].filter((tool) => !excluded.includes(tool)),
    excluded,
    mcp,
  };
}

/** `defaultTools` lists tools, or changes to the usual ones. */
function isSwitchedOn(shell: string, home: string): boolean {
  const { defaultTools } = settingsIn(home);
  if (!Array.isArray(defaultTools)) return shell === "bash";
  const keepsUsual = defaultTools.length > 0 && defaultTools.every((entry) => /^[+-]/.test(entry));
  const last = defaultTools.findLast((entry) => String(entry).replace(/^[+-]/, "") === shell);
  return last ? last !== `-${shell}` : keepsUsual && shell === "bash";
}
