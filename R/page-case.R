# One case, in a form that is built from the model.

one_case_ui <- function() {
  html_tag(
    "div",
    class = "halves",
    html_tag(
      "div",
      shiny::textInput("case_name", "Name of the case", placeholder = "For the report"),
      shiny::uiOutput("case_form")
    ),
    html_tag(
      "div",
      class = "pinned",
      tabindex = 0,
      role = "region",
      "aria-label" = "Answer",
      findings_output("case_answer")
    )
  )
}

#' @param reference List from `reference_server()`.
#' @param settings Reactive from `settings_server()`.
#' @inheritParams page_server
#' @noRd
one_case_server <- function(input, output, session, reference, settings) {
  # What was typed for each reference outlasts a visit to another.
  typed <- new.env(parent = emptyenv())
  shiny::observeEvent(input$case, assign(input$case$key, input$case$values, typed))
  guide <- shiny::reactive(trait_guide(reference$base()$model))
  output$case_form <- shiny::renderUI({
    base <- reference$base()
    case_form(base$model, guide(), base$key, typed[[base$key]])
  })
  entered <- shiny::reactive({
    base <- reference$base()
    enter_case(base$model, guide(), shiny::req(form_values(input$case, base$key)))
  })
  shiny::observe(session$sendInputMessage("case", list(problems = entered()$problems)))
  found <- shiny::reactive({
    attempt(find_sexes(
      reference$chosen()$model,
      entered()$case,
      settings(),
      "dimorphia_message_absent"
    ))
  })
  output$case_answer <- shiny::renderUI({
    case <- entered()$case
    chosen <- reference$chosen()
    if (length(entered()$problems) > 0L || is.null(settings())) {
      return(html_notes(c(
        "There is no answer until the marked field is mended.",
        unlist(entered()$problems)
      )))
    }
    if (!any(names(case) %in% guide()$column)) {
      return(html_tag("p", "Enter what you can score or measure. The answer follows as you type."))
    }
    if (!is.null(found()$problem)) {
      return(html_notes(found()$problem))
    }
    button <- shiny::downloadButton("case_report", "Download the report", icon = NULL)
    list(
      case_answer(found()$value, html_tag("div", class = "actions", button)),
      calls_block(c(
        chosen$calls,
        bquote(case <- .(list_call(case))),
        predicting_call(quote(case), settings())
      ))
    )
  })
  output$case_report <- report_download(function() found()$value, function() {
    typed_text(input$case_name)
  })
}

#' @param cases Name of the data.
#' @param settings List from `case_settings()`.
#' @noRd
predicting_call <- function(cases, settings) {
  bquote(predict(model, .(cases), ..(settings[c("prior_female", "threshold")])), splice = TRUE)
}

#' @param model A sex model.
#' @param guide Data frame from `trait_guide()`.
#' @param values List of what each field holds, by its name, or `NULL`.
#' @inheritParams model_form
#' @noRd
case_form <- function(model, guide, key, values) {
  field <- function(j) {
    name <- paste0("trait", j)
    build <- if (is.null(guide$choices[[j]])) measurement_field else score_field
    build(name, guide[j, ], values[[name]] %||% "")
  }
  group <- function(name) {
    list(
      html_tag("h2", name),
      html_tag("div", class = "fields", lapply(which(guide$group == name), field))
    )
  }
  labels <- own_populations(model)
  model_form(
    "case",
    key,
    if (!is.null(labels)) {
      menu_field("origin", "Population", numbered_choices(labels, "Unknown"), values[["origin"]])
    },
    lapply(unique(guide$group), group)
  )
}

#' The populations of the user's own reference, or `NULL`. A built-in one's are chosen with it
#' @inheritParams case_form
#' @noRd
own_populations <- function(model) {
  if (is.null(model[["about"]])) model[["population"]]$labels
}

#' @param name String: the field's name and id.
#' @param trait One row of a `trait_guide()`.
#' @param value String: what the field holds.
#' @noRd
measurement_field <- function(name, trait, value) {
  label <- paste0(trait$label, if (trait$label != trait$column) sprintf(" (%s)", trait$column))
  range <- paste0("Reference: ", paragraph(stats::na.omit(c(trait$range, trait$unit))), ".")
  box <- html_tag(
    "input",
    id = name,
    name = name,
    type = "text",
    inputmode = "decimal",
    class = "form-control",
    value = value,
    "aria-describedby" = paste0(name, c("-hint", "-problem"), collapse = " "),
    "data-shiny-no-bind-input" = NA
  )
  html_tag(
    "div",
    class = "field",
    html_tag("label", "for" = name, label),
    html_tag(
      "div",
      class = "input-group",
      box,
      if (!is.na(trait$unit)) html_tag("span", class = "input-group-text", trait$unit)
    ),
    html_tag("div", id = paste0(name, "-problem"), class = "problem", "data-problem" = name),
    html_tag(
      "p",
      id = paste0(name, "-hint"),
      class = "hint",
      paragraph(if (!is.na(trait$definition)) paste0(trait$definition, "."), range)
    )
  )
}

#' @inheritParams measurement_field
#' @noRd
score_field <- function(name, trait, value) {
  choices <- numbered_choices(names(trait$choices[[1L]]), "Not observable")
  button <- function(choice, label) {
    is_chosen <- choice == (if (nzchar(value)) value else "0")
    box <- html_tag(
      "input",
      type = "radio",
      class = "form-check-input",
      name = name,
      value = choice,
      checked = if (is_chosen) NA
    )
    html_tag("label", class = "form-check", box, label)
  }
  html_tag(
    "fieldset",
    class = "field",
    html_tag("legend", trait$label),
    if (!is.na(trait$definition)) page_hint(paste0(trait$definition, ".")),
    unname(Map(button, choices, names(choices)))
  )
}

#' The `case` that a form holds, as a list, and the `problems` of its fields
#' @inheritParams case_form
#' @noRd
enter_case <- function(model, guide, values) {
  fields <- paste0("trait", seq_len(nrow(guide)))
  read <- function(text, choices) {
    value <- if (is.null(choices)) {
      read_cells(trimws(text %||% ""))
    } else {
      chosen_label(text, unname(choices))
    }
    if (!anyNA(value)) value
  }
  case <- stats::setNames(Map(read, values[fields], guide$choices), guide$column)
  is_entered <- lengths(case) > 0L
  problem_of <- function(part) {
    tryCatch(
      {
        suppressWarnings(
          suppressMessages(read_specimens(model, part)),
          "dimorphia_warning_incomplete"
        )
        NULL
      },
      dimorphia_warning = plain_message,
      dimorphia_error = plain_message
    )
  }
  # Each field is tried alone only if the whole is at fault, and the halves that are sound are passed over.
  faults <- function(places) {
    problem <- if (length(places) > 0L) problem_of(case[places])
    if (is.null(problem) || length(places) == 1L) {
      return(stats::setNames(as.list(problem), fields[places][seq_along(problem)]))
    }
    half <- seq_len(length(places) %/% 2L)
    c(faults(places[half]), faults(places[-half]))
  }
  problems <- faults(which(is_entered))
  case <- case[is_entered]
  population <- chosen_label(values[["origin"]], own_populations(model))
  if (!is.null(population)) {
    case[[model$population$column]] <- population
  }
  list(case = case, problems = problems)
}
