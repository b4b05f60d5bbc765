// The form of form.tcl in Swing. Usage: java Form.java LOG
import java.awt.*;
import java.awt.event.*;
import java.nio.file.*;
import java.util.stream.IntStream;
import javax.swing.*;

public class Form {
    static Path log;
    static JPanel panel;
    static int row;

    static void note(String... fields) {
        try {
            String line = String.join("\t", fields).replace("\n", "/") + "\n";
            Files.writeString(log, line, StandardOpenOption.APPEND);
        } catch (java.io.IOException error) {
            throw new RuntimeException(error);
        }
    }

    static JLabel add(String text, JComponent widget) {
        var at = new GridBagConstraints();
        at.gridy = row++;
        at.anchor = GridBagConstraints.WEST;
        at.insets = new Insets(5, 8, 5, 8);
        var label = new JLabel(text);
        panel.add(label, at);
        panel.add(widget, at);
        return label;
    }

    static void show() {
        panel = new JPanel(new GridBagLayout());
        var name = new JTextField("Old text", 24);
        var owner = new JTextField("Zo\u00eb M\u00fcller", 24);
        owner.setEditable(false);
        var password = new JPasswordField("was here", 24);
        var notes = new JTextArea("first\nsecond", 4, 24);
        var size = new JComboBox<>(new String[] {"Small", "Large", "Larger"});
        var urgent = new JCheckBox("Urgent");
        var paid = new JCheckBox("Paid", true);
        var parts = new JList<>(IntStream.rangeClosed(1, 40).mapToObj(n -> "Part " + n).toArray());
        parts.setVisibleRowCount(5);
        parts.setFixedCellWidth(240);
        parts.addMouseListener(new MouseAdapter() {
            public void mouseClicked(MouseEvent event) {
                if (event.getClickCount() == 2) note("opened", "" + parts.getSelectedValue());
            }
        });
        add("Name:", name).setLabelFor(name);
        add("Owner:", owner).setLabelFor(owner);
        add("Password", password).setLabelFor(password);
        add("Notes:", new JScrollPane(notes)).setLabelFor(notes);
        add("Size:", size).setLabelFor(size);
        add("", urgent);
        add("", paid);
        add("", new JScrollPane(parts));
        var save = new JButton("Save");
        var status = add("Ready for a record", save);
        save.addActionListener(event -> {
            note("saved", name.getText(), new String(password.getPassword()), notes.getText(),
                "" + size.getSelectedItem(), urgent.isSelected() ? "1" : "0",
                paid.isSelected() ? "1" : "0");
            status.setText("Record stored");
        });
        var frame = new JFrame("Form");
        frame.add(panel);
        frame.pack();
        frame.setLocation(200, 60);
        frame.setVisible(true);
    }

    public static void main(String[] arguments) {
        log = Path.of(arguments[0]);
        SwingUtilities.invokeLater(Form::show);
    }
}
