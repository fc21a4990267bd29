# Draws small tables and stores what R computes on them. Run it in this folder:
#   Rscript generate.R
# It needs bnlearn, jsonlite, lme4 and nnet. versions.txt names those that made the stored answers.
suppressPackageStartupMessages({
  library(bnlearn)
  library(lme4)
})
set.seed(1)
for (folder in c("data/tables", "data/additive", "reference")) dir.create(folder, FALSE, TRUE)

# One case a line. I() keeps a vector of one name a list.
store <- function(cases, name) {
  lines <- sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = NA, null = "null")
  writeLines(c("[", paste(lines, collapse = ",\n"), "]"), file.path("reference", name))
}
store_table <- function(table, name) {
  write.csv(table, file.path("data", paste0(name, ".csv")), quote = FALSE, row.names = FALSE)
}
measured <- function(mean, sd = 1) round(rnorm(length(mean), mean, sd), 3)
# A softmax draw for each row of a matrix of utilities, by the Gumbel-max trick.
chosen <- function(utilities) factor(letters[max.col(utilities - log(rexp(length(utilities))))])

# For each child, a random set of parents of each size.
for_families <- function(children, candidates, sizes, answer) {
  grid <- expand.grid(size = sizes, child = children, stringsAsFactors = FALSE)
  unname(Map(function(child, size) answer(child, sample(setdiff(candidates, child), size)),
    grid$child, grid$size))
}
family_of <- function(name, child, parents) list(table = name, child = child, parents = I(parents))
node_score <- function(table, child, parents, type, ...) {
  dag <- empty.graph(names(table))
  for (parent in parents) dag <- set.arc(dag, parent, child)
  score(dag, table, type = type, by.node = TRUE, ...)[[child]]
}

# The sparse table has rare states, so many configurations of parents have no rows.
categorical_table <- function(rows, states, strength) {
  table <- list()
  previous <- rep(1, rows)
  for (index in seq_along(states)) {
    utilities <- matrix(rnorm(max(previous) * states[index], 0, strength), ncol = states[index])
    table[[paste0("c", index)]] <- chosen(utilities[previous, ])
    previous <- as.integer(table[[index]])
  }
  as.data.frame(table)
}
categorical <- list(
  dense = categorical_table(500, c(2, 3, 2, 4, 3, 2), 0.7),
  sparse = categorical_table(80, c(3, 5, 4, 6, 3, 4), 1.5)
)
normal <- data.frame(u = measured(rep(5, 150)), v = measured(rep(-40, 150), 12))
normal <- within(normal, {
  w <- measured(2 * u - 0.1 * v, 0.3)
  x <- measured(0.02 * w, 0.05)
  y <- measured(w + 30 * x, 4)
})
mixed <- data.frame(two = chosen(matrix(0, 1000, 2)), three = chosen(matrix(0, 1000, 3)))
mixed <- within(mixed, {
  x <- measured(as.integer(three))
  y <- measured(ifelse(two == "a", x, -x), as.integer(three))
})
tables <- c(categorical, list(normal = normal, mixed = mixed))
for (name in names(tables)) store_table(tables[[name]], file.path("tables", name))

table_scores <- function(name) {
  table <- tables[[name]]
  for_families(names(table), names(table), 0:4, function(child, parents) {
    of <- function(...) node_score(table, child, parents, ...)
    c(family_of(name, child, parents), list(
      loglik = of("loglik"), aic = of("aic"), bic = of("bic"), k2 = of("k2"),
      bdeu_1 = of("bde", iss = 1), bdeu_10 = of("bde", iss = 10), bds_1 = of("bds", iss = 1)
    ))
  })
}
# The likelihood is lm's, since bnlearn's unbiased variances keep it below the maximum.
normal_scores <- for_families(names(normal), names(normal), 0:4, function(child, parents) {
  c(family_of("normal", child, parents), list(
    loglik = c(logLik(lm(reformulate(c("1", parents), child), normal))),
    bge = node_score(normal, child, parents, "bge")
  ))
})
mixed_scores <- for_families(c("x", "y"), names(mixed), c(0, 1, 1, 2, 2, 3), function(child, parents) {
  c(family_of("mixed", child, parents), list(
    bnlearn_loglik = node_score(mixed, child, parents, "loglik-cg"),
    bnlearn_bic = node_score(mixed, child, parents, "bic-cg")
  ))
})
store(
  c(table_scores("dense"), table_scores("sparse"), normal_scores, mixed_scores), "local_scores.json"
)

independence_tests <- function(name, tests) {
  table <- tables[[name]]
  do.call(c, for_families(names(table), names(table), 1:4, function(x, others) {
    # With under five rows a cell, bnlearn's adjusted test reports independence without testing.
    if (nrow(table) < 5 * prod(sapply(table[c(x, others)], nlevels))) tests <- setdiff(tests, "mi-adf")
    lapply(tests, function(test) {
      given <- others[-1]
      found <- if (length(given)) {
        ci.test(x, others[1], given, data = table, test = test)
      } else {
        ci.test(x, others[1], data = table, test = test)
      }
      list(
        table = name, x = x, y = others[1], given = I(given), test = test,
        statistic = found$statistic[[1]], df = if (test != "zf") found$parameter[["df"]],
        p = found$p.value[[1]]
      )
    })
  }))
}
on_counts <- c("mi", "x2", "mi-adf")
store(c(
  independence_tests("dense", on_counts), independence_tests("sparse", on_counts),
  independence_tests("normal", "zf")
), "independence_tests.json")

# Regressions of every type on every type, in 12 groups. Numbers are standardised before fitting.
herds <- data.frame(herd = rep(1:12, each = 25))
offset <- function() rnorm(12, 0, 0.8)[herds$herd]
herds$age <- measured(offset())
herds$ill <- chosen(cbind(0, herds$age + offset()))
herds$visits <- rpois(300, exp(0.3 * herds$age + 0.5 * (herds$ill == "b") + offset()))
herds$breed <- chosen(cbind(0, herds$age, 0.2 * herds$visits - 0.5))
herds$weight <- measured(50 + 4 * (herds$age + (herds$breed == "c") + offset()), 4)
store_table(herds, "additive/herds")
types <- c(
  age = "continuous", ill = "categorical", visits = "count", breed = "categorical",
  weight = "continuous"
)
about <- list(types = as.list(types), states = lapply(Filter(is.factor, herds), levels), group = "herd")
jsonlite::write_json(list(herds = about), "data/additive/columns.json", auto_unbox = TRUE)
for (name in names(which(types == "continuous"))) herds[[name]] <- c(scale(herds[[name]]))
links <- list(ill = binomial, visits = poisson)

store(for_families(names(types), names(types), 0:4, function(child, parents) {
  formula <- reformulate(c("1", parents), child)
  fit <- logLik(if (child == "breed") {
    nnet::multinom(formula, herds, reltol = 1e-14, maxit = 1000, trace = FALSE)
  } else if (child %in% names(links)) {
    glm(formula, links[[child]], herds, epsilon = 1e-12)
  } else {
    lm(formula, herds)
  })
  c(family_of("herds", child, parents), list(loglik = c(fit), df = attr(fit, "df"), separated = FALSE))
}), "additive_scores.json")

# lme4 has no softmax.
store(for_families(setdiff(names(types), "breed"), names(types), 0:2, function(child, parents) {
  formula <- reformulate(c("(1 | herd)", parents), child)
  fit <- if (child %in% names(links)) {
    glmer(formula, herds, links[[child]], control = glmerControl(tolPwrss = 1e-12))
  } else {
    lmer(formula, herds, REML = FALSE)
  }
  c(family_of("herds", child, parents), list(loglik = c(logLik(fit))))
}), "grouped_scores.json")

# bnlearn approximates the regret past 1,000 rows or 100 states, so some tables are repeated.
nml_scores <- function(name, times) {
  table <- read.csv(file.path("data/tables", paste0(name, ".csv")), stringsAsFactors = TRUE)
  table <- table[rep(seq_len(nrow(table)), times), ]
  lapply(0:5, function(size) {
    parents <- setdiff(names(table), "c4")[seq_len(size)]
    of <- function(type) node_score(table, "c4", parents, type)
    c(family_of(name, "c4", parents), list(times = times, qnml = of("qnml"), fnml = of("fnml")))
  })
}
store(c(nml_scores("dense", 1), nml_scores("dense", 30), nml_scores("sparse", 1),
  nml_scores("sparse", 13)), "nml_scores.json")

packages <- c("base", "bnlearn", "lme4", "nnet")
writeLines(paste(packages, sapply(packages, function(name) format(packageVersion(name)))), "versions.txt")
