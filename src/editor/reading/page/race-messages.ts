import type { Race } from "../../../protocol/worktrees/race";

export type ToRacePage = { type: "race"; race: Race } | { type: "failure"; message: string };

export type RaceDeed = "diff" | "against" | "keep" | "read" | "checks" | "restore";

/** An entrant is given by its name. `other` is the one that it is compared against. */
export type FromRacePage = { type: "ready" } | { type: "deed"; deed: RaceDeed; entrant: string; other?: string };
