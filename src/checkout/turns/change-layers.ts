import type { Change } from "./checkpoint-store";

/** Joins each change to the one before it where nothing came between. Those that cancel out are dropped. */
export function joined<One extends Change>(changes: One[], mayJoin = (_: One, __: One) => true): One[] {
  const byPath = new Map<string, One[]>();
  for (const change of changes) {
    const its = byPath.get(change.path) ?? [];
    byPath.set(change.path, its);
    const last = its.at(-1);
    const followsOn = last !== undefined && last.after === change.before && mayJoin(last, change);
    const whole = followsOn ? { ...change, before: its.pop()?.before } : change;
    if (whole.before !== whole.after) its.push(whole);
  }
  return [...byPath.values()].flat();
}

/** The changes in as few layers as it takes for none to have a file twice, oldest first. */
export function layersOf(changes: Change[]): Change[][] {
  const layers: Change[][] = [];
  for (const its of Map.groupBy(joined(changes), ({ path }) => path).values())
    for (const [index, change] of its.entries()) {
      layers[index] ??= [];
      layers[index].push(change);
    }
  return layers;
}

/** For each name of a file that was moved as it was, its other name. */
export function movesIn(changes: Change[]): Map<string, string> {
  const gone = Map.groupBy(
    changes.filter(({ after }) => !after),
    ({ before }) => before,
  );
  const moves = new Map<string, string>();
  for (const { path, before, after } of changes) {
    const origin = before ? undefined : gone.get(after)?.pop();
    if (origin) moves.set(path, origin.path).set(origin.path, path);
  }
  return moves;
}
