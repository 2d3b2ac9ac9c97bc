import { setAwakeTimeout } from "./awake-time";

export class Emitter<Value = void> {
  private readonly listeners = new Set<(value: Value) => void>();

  /** Returns the function that stops listening. */
  readonly on = (listener: (value: Value) => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  fire(value: Value): void {
    for (const listener of [...this.listeners]) listener(value);
  }

  /** The first thing that `check` finds, now or after an event; nothing once the time is up. */
  until<Found>(check: () => Found | undefined | false, timeoutMs?: number): Promise<Found | undefined> {
    return new Promise((resolve) => {
      const finish = (found?: Found) => {
        cancelTimeout?.();
        stopListening();
        resolve(found);
      };
      const attempt = () => {
        const found = check();
        if (found !== undefined && found !== false) finish(found);
      };
      const cancelTimeout = timeoutMs === undefined ? undefined : setAwakeTimeout(finish, timeoutMs);
      const stopListening = this.on(attempt);
      attempt();
    });
  }
}
