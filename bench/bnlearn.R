# Usage: Rscript bnlearn.R ALGORITHM TABLE. Prints the seconds taken, then one arc a line.
arguments <- commandArgs(trailingOnly = TRUE)
learn <- getExportedValue("bnlearn", arguments[1])
table <- read.csv(arguments[2], colClasses = "factor", check.names = FALSE)
seconds <- system.time(network <- learn(table, score = "bic"))[["elapsed"]]
writeLines(c(seconds, paste(network$arcs[, "from"], network$arcs[, "to"])))
