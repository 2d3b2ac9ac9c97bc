import { expandHome } from "../../platform/environment";
import type { Agent } from "../agent";
import { conversation } from "./conversation";
import { headless } from "./headless";
import { hooks } from "./hooks";
import { integration } from "./integration";
import { ownership } from "./locks";
import { program } from "./program";
import { terminal } from "./terminal";
import { transcripts } from "./transcripts";

export const copilot: Agent = {
  id: "copilot",
  label: "Copilot CLI",
  program,
  isHiddenUnlessUsed: true,
  homeIn: (env) => expandHome(env.COPILOT_HOME || "~/.copilot", env),
  withHome: (env, home) => ({ ...env, COPILOT_HOME: home }),
  transcripts,
  conversation,
  ownership,
  terminal,
  hooks,
  integration,
  headless,
};
