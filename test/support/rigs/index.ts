import { claudeRig } from "./claude";

export const RIGS = [claudeRig];
