/** For the end of a title: `npm test` runs the case if this holds, and `npm run test:full` always. */
export function fullTierUnless(isInUsualTier: unknown): string {
  return isInUsualTier ? "" : " @full";
}

/** For the end of a variant's title: `npm test` runs it on Claude Code alone, and the longer tiers on every agent. */
export function variantOn({ agent }: { agent: string }): string {
  return fullTierUnless(agent === "claude" || ARE_OLDEST_AGENTS);
}

/** Whether this is the run on each agent's lowest supported version. */
export const ARE_OLDEST_AGENTS = Boolean(process.env.HANDBELL_TEST_AGENTS);
