import { join } from "node:path";
import { expandHome } from "../../platform/environment";
import type { Agent } from "../agent";
import { conversation } from "./conversation";
import { headless } from "./headless";
import { hooks } from "./hooks";
import { inbox } from "./inbox";
import { integration } from "./integration";
import { program } from "./program";
import { terminal } from "./terminal";
import { transcripts } from "./transcripts";

export const pi: Agent = {
  id: "pi",
  label: "pi",
  program,
  homeIn: (env) => expandHome(env.PI_CODING_AGENT_DIR || "~/.pi/agent", env),
  withHome: (env, home) => ({ ...env, PI_CODING_AGENT_DIR: home }),
  transcripts,
  conversation,
  terminal,
  hooks,
  integration,
  headless,
  inbox,
  definitions: {
    userFolders: (env) =>
      definitionFoldersIn(pi.homeIn(env), expandHome("~/.senpi/agent", env), expandHome("~/.senpi/agents", env)),
    projectFolders: definitionFoldersIn(".pi", ".senpi", ".senpi/agents"),
  },
};

function definitionFoldersIn(...bases: string[]): string[] {
  return bases.flatMap((base) => [join(base, "agent"), join(base, "agents")]);
}
