/** A row's place in a tree, which stays while the row changes. Commands are given the row. */
export class Slot<Row> {
  constructor(public row: Row) {}
}

/**
 * VS Code forgets every element while it redraws a whole tree, so a click at that moment has no target, and a redraw
 * closes the tooltip that the user is reading. So while rows keep their places, only those that changed are redrawn.
 */
export class Slots<Row> {
  private drawn = new Map<string, { slot: Slot<Row>; look: string }>();
  private layout = "";

  constructor(private readonly idOf: (row: Row) => string) {}

  of(row: Row): Slot<Row> {
    return this.drawn.get(this.idOf(row))?.slot ?? new Slot(row);
  }

  /**
   * The rows, with those of each group in the order in which they are drawn now, after any that are new.
   * Busy rows would otherwise overtake one another under the pointer.
   */
  keptStill(rows: Row[], groupOf: (row: Row) => string | undefined): Row[] {
    const places = new Map([...this.drawn.keys()].map((id, place) => [id, place]));
    const placeOf = (row: Row) => places.get(this.idOf(row)) ?? -1;
    const groups = Map.groupBy(rows, groupOf);
    for (const [group, members] of groups) if (group) members.sort((a, b) => placeOf(a) - placeOf(b));
    return rows.map((row) => groups.get(groupOf(row))?.shift() ?? row);
  }

  /** What must be redrawn: some slots, or with nothing, the whole tree. */
  fill(rows: Row[], remaining: number, lookOf: (row: Row) => string): Slot<Row>[] | undefined {
    const earlier = { drawn: this.drawn, layout: this.layout };
    const entries = rows.map((row) => {
      const slot = Object.assign(this.of(row), { row });
      return [this.idOf(row), { slot, look: lookOf(row) }] as const;
    });
    this.drawn = new Map(entries);
    this.layout = JSON.stringify([remaining, ...this.drawn.keys()]);
    if (this.layout !== earlier.layout) return undefined;
    return entries.filter(([id, { look }]) => look !== earlier.drawn.get(id)?.look).map(([, { slot }]) => slot);
  }
}
