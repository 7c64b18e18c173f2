declare const BUILD: { name: string; essentials: string[]; workerFiles: Record<string, string[]> };
