// Catches the wrong one of a provider's several secrets, which would refuse every request.

/** How the API keys and access tokens of Stripe, GitHub, GitLab, Slack, Shopify and Paddle begin. */
const API_KEY =
  /^([srp]k_(live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|shp(at|ca|pa)_|pdl_(live|sdbx)_)/;

/** @type {(provider: string, secret: string | null) => Warning} */
export function checkSecret(provider, secret) {
  if (!secret) return undefined;
  if (API_KEY.test(secret))
    return "This looks like an API key, and not a webhook's signing secret.";
  const isOdd = provider === "stripe" && !secret.startsWith("whsec_");
  return isOdd && "Stripe's signing secrets start with whsec_, and this does not.";
}
