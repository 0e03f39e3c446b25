/** A URL's host as the network knows it: an IPv6 address has no brackets. */
export const hostOf = (url: URL): string => url.hostname.replace(/[[\]]/g, "")
