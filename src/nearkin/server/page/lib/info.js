// What the service holds, and what the key allows: the latest answer of `/v1/info`.

export const info = {};

export const rated = () => info.kind === "ratings";
export const isEmpty = () => info.users === 0 && info.items === 0;
export const mayWrite = () => info.writable && info.access === "full";
