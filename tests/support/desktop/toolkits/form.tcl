# The same form in each toolkit. Usage: wish form.tcl LOG. A line of the log is fields between tabs.
set log [lindex $argv 0]
proc note {args} {
    set file [open $::log a]
    fconfigure $file -encoding utf-8
    puts $file [string map {\n /} [join $args \t]]
    close $file
}
proc labelled {text widget} {
    grid [label ${widget}Label -text $text] $widget -sticky w -padx 8 -pady 5
}
wm title . Form
set name "Old text"
set owner "Zo\u00eb M\u00fcller"
set password "was here"
set size Small
set urgent 0
set paid 1
set status Ready
labelled Name: [entry .name -textvariable name -width 30]
labelled Owner: [entry .owner -textvariable owner -width 30 -state readonly]
labelled Password [entry .password -textvariable password -width 30 -show *]
labelled Notes: [text .notes -width 30 -height 4]
.notes insert end "first\nsecond"
labelled Size: [ttk::combobox .size -textvariable size -state readonly -values {Small Large Larger}]
grid x [checkbutton .urgent -text Urgent -variable urgent] -sticky w -pady 4
grid x [ttk::checkbutton .paid -text Paid -variable paid] -sticky w -pady 4

listbox .parts -height 5 -width 30
for {set n 1} {$n <= 40} {incr n} {.parts insert end "Part $n"}
bind .parts <Double-1> {note opened [.parts get @%x,%y]}
bind .parts <Button-3> {note menu [.parts get @%x,%y]}
bind .parts <ButtonPress-1> {set held [.parts get @%x,%y]}
bind .parts <ButtonRelease-1> {note released $held [.parts get @%x,%y]}
grid x .parts -sticky w -padx 8 -pady 5

button .save -text Save -command {
    note saved $name $password [.notes get 1.0 end-1c] $size $urgent $paid
    set status "Record stored"
}
grid [label .status -textvariable status -width 14] .save -pady 8
