// The figures of a class, and which classes are too rare for accuracy to see.

import { count, decimal, percent } from "./format.js";

const RARE = 0.25; // of an even share

export const CLASS_COLUMNS = [
  ["Examples", "with this label"],
  ["Recall", "of them caught"],
  ["Precision", "of flags right"],
  ["ROC-AUC", "0.5 is chance"],
  ["PR-AUC", "1 is perfect"],
];

export const classFigures = ({ n, recall, precision, roc_auc, pr_auc } = { n: 0 }) => [
  count(n),
  percent(recall),
  percent(precision),
  decimal(roc_auc),
  decimal(pr_auc),
];

export const rarestFirst = ({ per_class }) => per_class.filter((one) => one.n > 0).sort((a, b) => a.n - b.n);

// Measured against an even share, so that 150 equal classes have none.
export function rareClasses(scores) {
  const classes = rarestFirst(scores);
  return classes.filter((one) => one.n < (RARE * scores.n) / classes.length);
}
