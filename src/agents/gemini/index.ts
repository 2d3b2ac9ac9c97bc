import { basename, dirname, join } from "node:path";
import { expandHome } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import type { Agent } from "../agent";
import { conversation } from "./conversation";
import { headless } from "./headless";
import { hooks } from "./hooks";
import { integration } from "./integration";
import { program } from "./program";
import { terminal } from "./terminal";
import { transcripts } from "./transcripts";

/** `GEMINI_CLI_HOME` names the folder that holds this one. */
const HOME_NAME = ".gemini";

export const gemini: Agent = {
  id: "gemini",
  label: "Gemini CLI",
  program,
  homeIn: (env) => join(expandHome(env.GEMINI_CLI_HOME || "~", env), HOME_NAME),
  withHome(env, home) {
    if (basename(home) === HOME_NAME) return { ...env, GEMINI_CLI_HOME: dirname(home) };
    throw new HandbellError("usage", `Gemini CLI cannot use ${home}: its config folder must be named ${HOME_NAME}.`);
  },
  transcripts,
  conversation,
  terminal,
  hooks,
  integration,
  headless,
};
