import type { Fields } from "../../platform/json";

/** The part of pi's SDK that Handbell uses. It is loaded from the user's own pi, so its types cannot be imported. */
export interface Sdk {
  SessionManager: {
    open(path: string, folder: undefined, cwd: string): SessionManager;
    forkFrom(path: string, cwd: string, folder: string, options: { id: string }): SessionManager;
  };
  SettingsManager: {
    create(cwd: string, home: string, options: { projectTrusted: boolean }): { getDefaultProjectTrust(): string };
  };
  ProjectTrustStore: new (home: string) => { get(cwd: string): boolean | null };
  createAgentSessionServices(options: object): Promise<Services>;
  createAgentSessionFromServices(options: object): Promise<{ session: Session }>;
  AgentSessionRuntime: new (session: Session, services: Services) => { dispose(): Promise<void> };
  resolveCliModel(options: object): { model?: unknown; thinkingLevel?: string; error?: string };
  createCodemodeExtension(): unknown;
  createToolSearchExtension(): unknown;
  createMcpExtension(): unknown;
}

export const SDK_MEMBERS: (keyof Sdk)[] = [
  ...(["SessionManager", "SettingsManager", "ProjectTrustStore", "AgentSessionRuntime", "resolveCliModel"] as const),
  ...(["createAgentSessionServices", "createAgentSessionFromServices"] as const),
  ...(["createCodemodeExtension", "createToolSearchExtension", "createMcpExtension"] as const),
];

interface SessionManager {
  getHeader(): Fields;
}

export interface Services {
  modelRuntime: unknown;
  diagnostics: { type: string; message: string }[];
  resourceLoader: { getExtensions(): { errors: { path: string; error: string }[] } };
}

export interface Session {
  subscribe(listener: (event: Fields) => void): () => void;
  bindExtensions(options: { mode: "json" }): Promise<void>;
  prompt(text: string): Promise<void>;
  abort(): Promise<void>;
}
