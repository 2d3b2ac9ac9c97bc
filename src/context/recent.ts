/** Sets a key as the most recent of a map, and drops the least recent beyond `limit`. */
export function remember<Value>(map: Map<string, Value>, key: string, value: Value, limit: number): Value {
  map.delete(key);
  map.set(key, value);
  const [oldest = ""] = map.keys();
  if (map.size > limit) map.delete(oldest);
  return value;
}
