/** Not by `localeCompare`, whose first call takes a tenth of a command's time. */
export function compareVersions(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((version) => version.match(/\d+/g)?.map(Number));
  const differences = [...left, 0].map((number, index) => number - (right[index] ?? 0));
  return differences.find((difference) => difference !== 0) ?? 0;
}
