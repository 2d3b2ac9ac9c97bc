import { expandHome } from "../../platform/environment";
import type { Agent } from "../agent";
import { conversation } from "./conversation";
import { headless } from "./headless";
import { hooks } from "./hooks";
import { inbox } from "./inbox";
import { integration } from "./integration";
import { ownership } from "./locks";
import { program } from "./program";
import { terminal } from "./terminal";
import { transcripts } from "./transcripts";

export const codex: Agent = {
  id: "codex",
  label: "Codex",
  program,
  homeIn: (env) => expandHome(env.CODEX_HOME || "~/.codex", env),
  withHome: (env, home) => ({ ...env, CODEX_HOME: home }),
  transcripts,
  conversation,
  ownership,
  terminal,
  hooks,
  integration,
  headless,
  inbox,
};
