import { expandHome } from "../../platform/environment";
import type { Agent } from "../agent";
import { hooks } from "./hooks";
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
  terminal,
  hooks,
  integration,
};
