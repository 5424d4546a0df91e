package javax.xml.bind;

import javax.xml.datatype.DatatypeFactory;

/** The one method of JAXB, which the JDK no longer has, that Quartz needs to read its XML. */
public class DatatypeConverter {
  public static java.util.Calendar parseDateTime(String text) {
    return DatatypeFactory.newDefaultInstance().newXMLGregorianCalendar(text).toGregorianCalendar();
  }
}
