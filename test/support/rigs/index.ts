import { claudeRig } from "./claude";
import { codexRig } from "./codex";
import { geminiRig } from "./gemini";
import { piRig } from "./pi";

export const RIGS = [claudeRig, piRig, codexRig, geminiRig];
