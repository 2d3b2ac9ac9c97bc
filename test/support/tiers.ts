/** For the end of a title: `npm test` runs the case if this holds, and `npm run test:full` always. */
export function fullTierUnless(isInUsualTier: unknown): string {
  return isInUsualTier ? "" : " @full";
}
