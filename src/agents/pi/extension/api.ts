import type { Fields } from "../../../platform/json";

/** The part of pi's extension API that Handbell uses. It is the user's pi that supplies it, of whatever version. */
export interface ExtensionApi {
  on(event: string, handler: Handler): void;
  appendEntry?(customType: string, data: unknown): void;
  getActiveTools?(): string[];
  setActiveTools?(names: string[]): void;
  events?: {
    emit(channel: string, data: unknown): void;
    on(channel: string, listener: (data: unknown) => void): () => void;
  };
}

export type Handler = (event: Fields, context: ExtensionContext) => unknown;

/** Every member throws once its session has been replaced. */
export interface ExtensionContext {
  cwd: string;
  hasUI?: boolean;
  signal?: AbortSignal;
  isIdle?(): boolean;
  sessionManager: { getSessionId(): string; getSessionFile(): string | undefined };
}
