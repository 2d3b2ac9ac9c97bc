import type { Agent } from "../agent";
import { conversation } from "./conversation";
import { transcripts } from "./database/transcripts";
import { homeIn, withHome } from "./folders";
import { headless } from "./headless";
import { hooks } from "./hooks";
import { inbox } from "./inbox";
import { integration } from "./integration";
import { ownership } from "./ownership";
import { permission } from "./permission";
import { program } from "./program";
import { terminal } from "./terminal";

export const opencode: Agent = {
  id: "opencode",
  label: "OpenCode",
  program,
  isHiddenUnlessUsed: true,
  homeIn,
  withHome,
  transcripts,
  conversation,
  ownership,
  terminal,
  hooks,
  permission,
  integration,
  headless,
  inbox,
};
